import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../refusal.ts';
import type { PageRequest } from '../service/run-page.ts';
import { type Connection, read } from './connection.ts';

/** A suspended server takes a request and never answers it. */
const patienceMs = 6000;

/**
 * Keeps a value fresh while the page is visible. `load` gets the last value, and `everyMs` says how soon to ask again.
 * After a failure the last value stays. It loads at once on `refresh`, and when `version` changes.
 */
export function usePolled<T>(load: (last?: T) => Promise<T | undefined>, everyMs: (last?: T) => number, version = '') {
  const [state, setState] = useState<{ value?: T; problem?: string; isLate?: boolean }>({});
  const [refreshes, setRefreshes] = useState(0);
  const last = useRef<T | undefined>(undefined);
  useEffect(() => {
    let isWanted = true;
    let timer: number | undefined;
    async function poll() {
      timer = window.setTimeout(() => setState({ value: last.current, isLate: true }), patienceMs);
      const next = document.hidden && last.current ? undefined : await attempt();
      if (!isWanted) return;
      clearTimeout(timer);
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

/** Loads once, and again on `reload` or when `key` changes. The last value stays until the next has arrived. */
export function useLoaded<T>(load: () => Promise<T>, key = '') {
  const [state, setState] = useState<{ value?: T; problem?: string; version?: string }>({});
  const [reloads, setReloads] = useState(0);
  const version = `${reloads} ${key}`;
  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setState({ value, version }),
      (error) => isWanted && setState({ problem: messageOf(error), version }),
    );
    return () => {
      isWanted = false;
    };
  }, [version]);
  return { ...state, isLoading: state.version !== version, reload: () => setReloads((count) => count + 1) };
}

/** A whole diff or log, in the pieces in which it came. */
export function useText(connection: Connection, request: (PageRequest & { part: 'diff' | 'log' }) | undefined) {
  const { value: pieces, problem } = useLoaded(async () => {
    const found = [];
    for (let offset: number | undefined = 0; request && offset !== undefined; ) {
      const piece: { text: string; next?: number } = await read(connection, { ...request, offset });
      found.push(piece.text);
      offset = piece.next;
    }
    return found;
  }, JSON.stringify(request));
  return { pieces, problem };
}

/** Runs one action at a time, and keeps why it failed. */
export function useAction() {
  const [state, setState] = useState<{ isBusy?: boolean; problem?: string }>({});
  async function act(action: () => Promise<unknown>, onRefusal?: () => void) {
    if (state.isBusy) return;
    setState({ isBusy: true });
    await action().then(
      () => setState({}),
      (error) => {
        setState({ problem: messageOf(error) });
        onRefusal?.();
      },
    );
  }
  return { ...state, act };
}
