import { addUsage } from '../agents/usage.ts';
import { type ChildState, usageKey, whyStopped } from '../engine/children.ts';
import { type Run, statusOf, type Usage } from '../engine/run.ts';
import { unlessRefused } from '../refusal.ts';
import { excerpt } from '../wording.ts';
import { commit, type OpenRun, openRun, readRun } from './open.ts';

// What a child run and its parent know of each other.

export function parentOf({ host, read }: OpenRun): OpenRun | undefined {
  const id = read().listed?.parent;
  return id && unlessRefused(() => host.store.find(id)) ? openRun(host, id) : undefined;
}

/** The runs of a parent's tasks, but for any that was killed before it began. */
export function childrenOf({ host, read }: OpenRun): OpenRun[] {
  const ids = new Set(read().children?.flatMap(({ run }) => run ?? []));
  return [...ids].flatMap((id) => (unlessRefused(() => host.store.find(id)) ? openRun(host, id) : []));
}

export function stateOfChild(run: Run): ChildState {
  const reason = whyStopped(run);
  const usage = Object.values(run.usage).reduce<Usage | undefined>(addUsage, undefined);
  return { run: run.id, status: statusOf(run), reason: reason && excerpt(reason, 400), usage };
}

/** The parent, if it has yet to hear of this run's status. */
export function parentToTell(open: OpenRun): OpenRun | undefined {
  const parent = parentOf(open);
  const known = parent?.read().children?.find(({ run }) => run === open.id);
  return known && known.status !== statusOf(open.read()) ? parent : undefined;
}

export function tellParent(open: OpenRun, parent: OpenRun, afterCrash = false): Promise<Run> {
  return commit(parent, { type: 'childMoved', child: () => stateOfChild(open.read()), afterCrash });
}

/** What the rest of a list has spent, and what each of its agents at work has reserved. One cap covers them all. */
export function spendingAround({ host, id }: OpenRun, parent: OpenRun): { spent: Usage[]; reserved: number[] } {
  const { children = [], usage } = parent.read();
  const unsettled = children.filter(({ run, status }) => run === id || /running|waiting|paused|blocked/.test(status));
  const others = [...new Set(unsettled.flatMap(({ run }) => (run && run !== id ? run : [])))].flatMap(
    (other) => unlessRefused(() => readRun(host, other)) ?? [],
  );
  const stale = unsettled.map(usageKey);
  return {
    spent: [
      ...Object.entries(usage).flatMap(([key, each]) => (stale.includes(key) ? [] : each)),
      ...others.flatMap((run) => Object.values(run.usage)),
    ],
    reserved: others.flatMap(({ jobs, reserved }) =>
      Object.values(jobs).flatMap(({ type, phase = '' }) => (type === 'agent' ? (reserved[phase] ?? 0) : [])),
    ),
  };
}

/** Leaves the parent's job for whichever process next attends to it. */
export async function tellParentAfterCrash(open: OpenRun): Promise<void> {
  const parent = parentToTell(open);
  if (parent) await tellParent(open, parent, true);
}
