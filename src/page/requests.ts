import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../refusal.ts';

/**
 * Keeps a value fresh while the page is visible. `load` gets the last value, and `everyMs` says how soon to ask again.
 * After a failure the last value stays. It loads at once on `refresh`, and when `version` changes.
 */
export function usePolled<T>(load: (last?: T) => Promise<T | undefined>, everyMs: (last?: T) => number, version = '') {
  const [state, setState] = useState<{ value?: T; problem?: string }>({});
  const [refreshes, setRefreshes] = useState(0);
  const last = useRef<T | undefined>(undefined);
  useEffect(() => {
    let isWanted = true;
    let timer: number | undefined;
    async function poll() {
      const next = document.hidden && last.current ? undefined : await attempt();
      if (!isWanted) return;
      last.current = next?.value ?? last.current;
      if (next) setState({ value: last.current, problem: next.problem });
      timer = window.setTimeout(poll, next ? everyMs(last.current) : 500);
    }
    const attempt = (): Promise<typeof state> =>
      load(last.current).then(
        (value) => ({ value }),
        (error) => ({ problem: messageOf(error) }),
      );
    void poll();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [version, refreshes]);
  return { ...state, refresh: () => setRefreshes((count) => count + 1) };
}

/** Runs one action at a time, and keeps why it failed. */
export function useAction() {
  const [state, setState] = useState<{ isBusy?: boolean; problem?: string }>({});
  async function act(action: () => Promise<unknown>) {
    if (state.isBusy) return;
    setState({ isBusy: true });
    await action().then(
      () => setState({}),
      (error) => setState({ problem: messageOf(error) }),
    );
  }
  return { ...state, act };
}
