import * as z from 'zod';
import { parseArguments } from '../engine/arguments.ts';
import { blockedPhases, type Run, statusOf } from '../engine/run.ts';
import { Refusal } from '../refusal.ts';
import { acceptFindings, decide, resumeRun } from '../runs/answers.ts';
import { commitRun, proposedCommit } from '../runs/commit.ts';
import type { Host } from '../runs/host.ts';
import { keepBusy } from '../runs/jobs.ts';
import { type OpenRun, openRun } from '../runs/open.ts';
import { prune } from '../runs/prune.ts';
import { recoverAbandoned } from '../runs/recovery.ts';
import { Text } from '../runs/start.ts';
import { cancelRun, undo } from '../runs/stopping.ts';
import { inWords, listedFiles } from '../wording.ts';

// What a person does in the run view. Each action carries what they saw, and is refused if that has changed.

const run = z.string();
const Paths = z.array(z.string());
const Ids = z.array(z.string());
const Undoing = z.strictObject({ redo: z.boolean(), also: Paths, expected: Paths, tree: z.string().optional() });
const Committing = z.strictObject({ message: Text, expected: Paths, accept: Ids });
const Action = z.union([
  z.strictObject({ run, asked: z.string(), answer: Text.optional(), confirmed: z.boolean().optional() }),
  z.strictObject({ run, question: z.int(), allow: z.boolean() }),
  z.strictObject({ run, accept: Ids }),
  z.strictObject({ run, commit: Committing }),
  z.strictObject({ run, cancel: z.literal(true) }),
  z.strictObject({ run, undo: Undoing }),
  z.strictObject({ prune_days: z.number().min(0), count: z.int().optional() }),
]);
export type Action = z.infer<typeof Action>;

/** A model can do the other actions with its own tools. */
const needsPerson = (action: Action) =>
  'allow' in action ||
  'accept' in action ||
  'prune_days' in action ||
  ('commit' in action && action.commit.accept.length > 0);

/** Whatever an answer would now be to: a question, a pause, or agents that gave up. */
export function askedOf(run: Run): string {
  return [statusOf(run), run.question?.id, run.answers.length, ...blockedPhases(run).map(({ visit }) => visit)].join(
    ' ',
  );
}

/** gatechart's own text, without the sentences that tell a model which tool to call. */
export function forPerson(text: string): string {
  const sentences = text.split(/(?<=\.) (?=[A-Z])/);
  return sentences
    .filter((each) => !/\b[Cc]all (status|resume)\b|\b(resume|undo|commit) \{|\ball: true/.test(each))
    .join(' ');
}

export function refusingForPerson<T>(work: () => Promise<T>): Promise<T> {
  return work().catch((error) => {
    throw error instanceof Refusal ? new Refusal(forPerson(error.message) || error.message) : error;
  });
}

/** `notPerson` is the refusal for what only a person may do, unless the caller is known to be one. */
export async function actForPage(host: Host, args: unknown, notPerson: string | undefined): Promise<object> {
  const action = parseArguments(Action, args, 'Reload the page.');
  if (notPerson && needsPerson(action)) throw new Refusal(notPerson);
  await recoverAbandoned(host);
  await refusingForPerson(() => keepBusy(host, () => act(host, action, !notPerson)));
  return {};
}

async function act(host: Host, action: Action, isPerson: boolean): Promise<unknown> {
  if ('prune_days' in action) {
    const { prune_days, count } = action;
    if (count !== undefined && count !== (await prune(host, prune_days, true)).length) {
      throw new Refusal('The number of old runs has changed, so none was deleted.');
    }
    return prune(host, prune_days, false);
  }
  const open = openRun(host, action.run);
  if ('allow' in action) return decide(open, action.question, action.allow);
  if ('accept' in action) return accept(open, action.accept);
  if ('commit' in action) return acceptAndCommit(open, action.commit);
  if ('undo' in action) return undoAsSeen(open, action.undo);
  if ('cancel' in action) {
    const { ending } = open.read();
    if (ending) throw new Refusal(`The run has ended ${inWords(ending)} in the meantime.`);
    return cancelRun(open);
  }
  return resumeRun(open, { ...action, by: isPerson ? 'page' : undefined }, (now) => {
    if (askedOf(now) !== action.asked) throw new Refusal('The run has moved on since, so your answer was not sent.');
  });
}

const accept = (open: OpenRun, accepted: string[]) => acceptFindings(open, { by: 'page', accepted, declined: [] });

async function acceptAndCommit(open: OpenRun, { accept: ids, ...options }: z.infer<typeof Committing>) {
  if (ids.length > 0) {
    // If the commit is already known to be refused, nothing is accepted either.
    await proposedCommit(open, { ...options, isShown: true });
    await accept(open, ids);
  }
  return commitRun(open, { ...options, isShown: true });
}

/** The run's own files are safe to revert whatever they hold. Those in `also` may hold newer work of the person's. */
async function undoAsSeen(open: OpenRun, { tree, ...options }: z.infer<typeof Undoing>) {
  const moved = (tree ? await open.snapshots.changedPaths(tree) : []).filter((path) => options.also.includes(path));
  if (moved.length > 0) throw new Refusal(`${listedFiles(moved)} changed again, so nothing was undone.`);
  return undo(open, options);
}
