import type { Workflow } from '../catalog/workflow.ts';
import type { Evidence } from '../gates/evidence.ts';
import { limits } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import type { JournalEntry } from '../store/runs.ts';
import { describeNetwork } from '../workspace/processes/network.ts';
import { amend } from './amendments.ts';
import { type Answered, decide, resume } from './answers.ts';
import { conversationOf, markSeen, openWithBrief, type Part } from './brief.ts';
import { begin, endRun, phaseOf } from './chart.ts';
import { applyChildEvent, type ChildEvent } from './children.ts';
import { type Completed, complete, gateEntry, type Widened, widen } from './completion.ts';
import { holdToEvidence } from './ending.ts';
import { accept, findingsOf } from './findings.ts';
import { claimJobs, dropDeadJobs, type Worker } from './jobs.ts';
import { applyMergeEvent, awaitMerge, type MergeEvent } from './merging.ts';
import { assertIdle } from './permissions.ts';
import {
  type Acceptance,
  ask,
  newRun,
  note,
  type Question,
  type Run,
  type Setup,
  stateOf,
  statusOf,
  tell,
  type Usage,
} from './run.ts';
import { applyStartEvent, type StartEvent } from './starting-point.ts';

// The whole life of a run: every way in which it can change is an event here. Nothing in engine/ does I/O.

export type Event =
  // Before the first edit.
  | { type: 'started' }
  | StartEvent
  // A phase.
  | { type: 'opened'; phase: string; visit: number; sections: Part[]; objection?: string }
  | { type: 'commandStarted' }
  | Called
  | { type: 'judged'; phase: string; evidence: Evidence }
  /** With no hint, there are no more to come. */
  | { type: 'hinted'; tree: string; hint?: string }
  | { type: 'gaveUp'; phase: string; reason: string }
  | Widened
  | Completed
  // A call that outlasts its reply, and what the client has heard of such calls.
  | { type: 'callHeld'; key: string; phase: string }
  | { type: 'callFinished'; key: string; phase: string; text: string; touched: string[] }
  | { type: 'shown' | 'heard'; clock: number }
  // An agent on the API.
  | { type: 'conversationRestarted'; phase: string; keys: string[] }
  | { type: 'reserved'; phase: string; dollars(run: Run): number }
  | { type: 'spent'; phase: string; total(before: Usage | undefined): Usage | undefined }
  // From outside.
  | Answered
  | { type: 'amended'; text: string }
  | { type: 'accepted'; acceptance: Acceptance }
  | { type: 'committed'; commit: string }
  | { type: 'decided'; question: number; allowed: boolean }
  | { type: 'cancelled' }
  | { type: 'displaced'; by: string; tree?: string }
  | { type: 'jobFailed'; key: string; cause: string }
  | { type: 'noted'; notes: string[]; journal?: Happening }
  | FilesSettled
  | MergeEvent
  | ChildEvent
  /** Changes nothing itself, but like any event it claims the jobs that nobody has. */
  | { type: 'visited' };

interface Called {
  type: 'called';
  phase: string;
  tool: string;
  input: unknown;
  failed: boolean;
  wrote: boolean;
  touched: string[];
  /** The keys of the brief's parts that came with the reply. */
  told?: string[];
  question?: Omit<Question, 'id' | 'phase_id'>;
}

/** Files change before the run's document does, so after an undo, a cancel or a crash it is the ledger that knows. */
interface FilesSettled {
  type: 'filesSettled';
  touched: string[];
  isUndone: boolean;
  isMerged?: boolean;
  notes: string[];
  journal?: Happening;
  afterCrash?: boolean;
  /** The files as a cancelled run leaves them. */
  left?: string;
}

/** A journal entry, before it is dated. */
export type Happening = { event: string; phase?: string } & Record<string, unknown>;

/** What the caller has to do besides storing the run. Jobs are not here: they are in the run, to survive a crash. */
export interface Effects {
  journal: JournalEntry[];
  /** The run has just ended: write its report and its history. */
  recordEnding: boolean;
  /** A phase or the status has moved: write the state file again. */
  showState: boolean;
}

/** A new run, in its chart's first state. Its set-up depends on which that is, so `started` comes later. */
export function enterChart(workflow: Workflow, request: Parameters<typeof newRun>[0], now: string): Run {
  const run = newRun(
    request,
    workflow.phases.map(({ id }) => id),
    now,
  );
  begin(workflow, run);
  if (run.ending) holdToEvidence(workflow, run, {});
  return run;
}

/** The run after an event, or a Refusal if the event no longer applies. The run that it is given is left as it was. */
export function advance(
  setup: Setup,
  before: Run,
  event: Event,
  worker: Worker,
  now: string,
): { run: Run; effects: Effects } {
  const run = structuredClone(before);
  // Recovery must leave an idle run idle, so that another may still take its tree.
  const isRecovery = 'afterCrash' in event && event.afterCrash === true;
  dropDeadJobs(run, worker.isAlive);
  if (event.type === 'displaced' && !run.ending) assertIdle(run, now);
  if (!isRecovery && event.type !== 'hinted') run.updated_at = now;
  const happening = apply(setup, run, event, worker);
  awaitMerge(run);
  if (!isRecovery) claimJobs(setup, run, worker);

  const isStart = event.type === 'started';
  const moves = movesBetween(isStart ? [] : positionOf(before), positionOf(run));
  const journal = [...(happening ? [happening] : []), ...moves].map((entry) => ({ at: now, ...entry }));
  const recordEnding = run.ending !== undefined && before.ending === undefined && !isStart;
  return { run, effects: { journal, recordEnding, showState: moves.length > 0 } };
}

function apply(setup: Setup, run: Run, event: Event, worker: Worker): Happening | undefined {
  switch (event.type) {
    case 'started':
      run.roles = setup.config.roles;
      run.started_at = run.updated_at;
      return { event: 'start', workflow: run.workflow, task: run.task, inputs: run.inputs };

    case 'snapshotTaken':
    case 'gitMoved':
    case 'baselineWanted':
    case 'baselineTaken':
    case 'baselineMoved':
    case 'networkAsked':
      return applyStartEvent(setup, run, event);

    case 'opened': {
      const state = stateOf(run, event.phase);
      if (state.visit !== event.visit || state.status !== 'in_progress') return;
      state.objection = event.objection;
      if (phaseOf(setup.workflow, event.phase).writes) run.amended = undefined;
      return void openWithBrief(setup, run, phaseOf(setup.workflow, event.phase), event.sections);
    }

    case 'commandStarted':
      return void run.epoch++;

    case 'called':
      return recordCall(setup, run, event);

    case 'judged': {
      if (stateOf(run, event.phase).status !== 'in_progress') return;
      const { tree } = event.evidence;
      // Only the first judgement of a tree looks for these, and a review that it asked for may not have opened yet.
      const doubts = run.evidence?.tree === tree ? run.evidence.doubts : undefined;
      run.evidence = { ...event.evidence, doubts: event.evidence.doubts ?? doubts };
      return gateEntry(event.phase, event.evidence);
    }

    case 'hinted':
      return void addHint(setup, run, event.tree, event.hint);

    case 'gaveUp':
      return void Object.assign(stateOf(run, event.phase), { status: 'blocked', reason: event.reason });

    case 'widened':
      widen(setup.workflow, run, event);
      return { event: 'widen', phase: event.phase, need_files: event.need_files, reason: event.reason };

    case 'completed':
      complete(setup.workflow, run, event);
      return { event: 'output', phase: event.phase, output: event.output };

    case 'callHeld':
      return void holdCall(run, event.key, event.phase, worker);

    case 'callFinished':
      delete run.jobs[event.key];
      run.touched_files = event.touched;
      tell(run, event.phase, event.text);
      return { event: 'result', phase: event.phase, call: event.key, text: event.text };

    case 'shown':
    case 'heard':
      run[event.type] = Math.max(run[event.type], event.clock);
      return;

    case 'conversationRestarted':
      run.seen[conversationOf(run, phaseOf(setup.workflow, event.phase))] = event.keys;
      return;

    case 'reserved':
      run.reserved[event.phase] = event.dollars(run);
      return;

    case 'spent': {
      const agent = phaseOf(setup.workflow, event.phase).agent ?? '';
      const total = event.total(run.usage[agent]);
      if (total) run.usage[agent] = total;
      delete run.reserved[event.phase];
      return;
    }

    case 'answered':
      resume(setup, run, event);
      return { event: 'resume', answer: event.answer, confirmed: event.confirmed };

    case 'amended':
      amend(setup.workflow, run, event.text);
      if (run.ending) holdToEvidence(setup.workflow, run, {});
      return { event: 'amend', text: event.text };

    case 'accepted': {
      const { by, user, accepted, declined } = event.acceptance;
      const messagesOf = (ids: string[]) =>
        findingsOf(run).flatMap(({ id, message }) => (ids.includes(id) ? message : []));
      accept(run, event.acceptance);
      return { event: 'acceptance', by, user, accepted: messagesOf(accepted), declined: messagesOf(declined) };
    }

    case 'committed':
      run.commit = event.commit;
      return { event: 'commit', commit: event.commit };

    case 'decided': {
      const { phase_id: phase, command, network } = decide(run, event.question, event.allowed);
      const call = event.allowed && command !== undefined ? approvedCall(event.question) : undefined;
      if (call) holdCall(run, call, phase, worker);
      return {
        event: 'approval',
        phase,
        command: command ?? (network && describeNetwork(network)),
        allowed: event.allowed,
        call,
      };
    }

    case 'cancelled':
      if (!run.ending) endRun(run, 'cancelled');
      return;

    case 'displaced':
      if (run.ending) return;
      run.pause = `It sat idle, and run ${event.by} took the tree.`;
      run.left_tree ??= event.tree;
      return;

    case 'jobFailed':
      if (run.jobs[event.key]?.owner === worker.id) run.pause = event.cause;
      return;

    case 'noted':
      note(run, ...event.notes);
      return event.journal;

    case 'filesSettled':
      if (event.isMerged) run.checkout = undefined;
      run.touched_files = event.touched;
      run.left_tree ??= event.left;
      note(run, ...event.notes);
      if (event.isUndone) Object.assign(run, { ending: 'cancelled', undone: run.undone ?? run.ending });
      else if (run.undone) Object.assign(run, { ending: run.undone, undone: undefined });
      // The dead process may have changed a file that no snapshot sees, so no earlier check result can be reused.
      if (event.afterCrash) run.epoch++;
      return event.journal;

    case 'caughtUp':
    case 'mergeJudged':
    case 'checkoutKept':
    case 'merged':
      return applyMergeEvent(setup.workflow, run, event);

    case 'childMoved':
    case 'childMerged':
    case 'tasksRead':
    case 'scheduled':
      return applyChildEvent(setup.workflow, run, event);

    case 'visited':
      return;
  }
}

/** The key in `jobs` of the command that a person approved. */
export const approvedCall = (question: number) => `call:${question}`;

function holdCall(run: Run, key: string, phase: string, { id }: Worker): void {
  run.jobs[key] = { type: 'call', phase, owner: id };
  // The client has acted on what it was shown.
  run.heard = Math.max(run.heard, run.shown);
}

function recordCall({ workflow }: Setup, run: Run, call: Called) {
  const { phase, tool, input, failed, wrote, touched, told = [], question } = call;
  if (told.length > 0) markSeen(run, phaseOf(workflow, phase), ...told);
  if (wrote) run.epoch++;
  if (phaseOf(workflow, phase).writes) run.touched_files = touched;
  if (question) {
    if ([question.message, question.options].join().length > limits.textBytes) {
      throw new Refusal(`That is over ${limits.textBytes / 1024} KB, too long to put to the user. Shorten it.`);
    }
    if (run.question) {
      throw new Refusal('The user has another question to answer first. Go on without yours, or ask again later.');
    }
    ask(run, { phase_id: phase, ...question });
  }
  return { event: 'call', phase, tool, ...(failed && { failed }), input };
}

function addHint({ workflow }: Setup, run: Run, tree: string, hint: string | undefined): void {
  if (run.hints?.tree !== tree || (hint && run.hints.found.includes(hint))) return;
  if (!hint) return void Object.assign(run.hints, { done: true });
  run.hints.found.push(hint);
  const reviews = workflow.phases.filter(({ id, review }) => review && stateOf(run, id).brief !== undefined);
  for (const { id } of reviews) tell(run, id, `For the review: ${hint}`);
}

/** Where each phase, and the run as a whole, stands. */
function positionOf(run: Run) {
  const phases = Object.entries(run.phases).map(([phase, { status, visit, reason }]) => ({
    event: 'phase',
    phase,
    status,
    visit,
    reason,
  }));
  return [...phases, { event: 'status', status: statusOf(run), iteration: run.iteration, reason: run.pause }];
}

function movesBetween(before: ReturnType<typeof positionOf>, after: ReturnType<typeof positionOf>): Happening[] {
  return after.filter(
    (now, index) => now.status !== 'pending' && JSON.stringify(now) !== JSON.stringify(before[index]),
  );
}
