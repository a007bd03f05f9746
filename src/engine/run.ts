import * as z from 'zod';
import { Ending } from '../catalog/chart.ts';
import { Config } from '../catalog/config.ts';
import { Hooks } from '../catalog/hooks.ts';
import { Kind, meaningOf } from '../catalog/meanings.ts';
import { Workflow } from '../catalog/workflow.ts';
import { Check } from '../checks/check.ts';
import { mapValues } from '../collections.ts';
import { Evidence, Finding } from '../gates/evidence.ts';
import { GitPosition } from '../workspace/history/git-moves.ts';
import { Network } from '../workspace/processes/network.ts';

export const Driver = z.enum(['client', 'api']);
export type Driver = z.infer<typeof Driver>;

export const Output = z.record(z.string(), z.unknown());
export type Output = z.infer<typeof Output>;

/** What one agent's requests to a model have cost. */
export const Usage = z.object({
  model: z.string(),
  turns: z.number(),
  /** Input that was neither read from the cache nor written to it. */
  input_tokens: z.number(),
  output_tokens: z.number(),
  cache_read_tokens: z.number(),
  cache_write_tokens: z.number(),
  searches: z.number().default(0),
  /** Null when the model's price is unknown. */
  dollars: z.number().nullable(),
});
export type Usage = z.infer<typeof Usage>;

const PhaseState = z.object({
  status: z.enum(['pending', 'in_progress', 'completed', 'blocked', 'skipped']),
  /** The run's clock when the phase was last entered; 0 if never. */
  visit: z.int(),
  at: z.string().optional(),
  started_at: z.string().optional(),
  /** Present while the phase is open to its agent. Before that, the server is preparing it. */
  brief: z.string().optional(),
  output: Output.optional(),
  /** Why it did not complete by itself. */
  objection: z.string().optional(),
  /** Why its agent gave up. */
  reason: z.string().optional(),
});
export type PhaseState = z.infer<typeof PhaseState>;

const Question = z.object({
  id: z.int(),
  phase_id: z.string(),
  /** Only a person can answer an `approval`, which lets `command` run once outside the sandbox, or checks reach `network`. */
  type: z.enum(['text', 'confirm', 'select', 'approval']),
  message: z.string(),
  options: z.array(z.string()).optional(),
  command: z.string().optional(),
  network: Network.optional(),
});
export type Question = z.infer<typeof Question>;

/** The ways in which a person answers for themselves. */
const Channel = z.enum(['form', 'page', 'terminal']);

/** A person's word on the findings that they were shown, by id. */
const Acceptance = z.object({
  accepted: z.array(z.string()),
  declined: z.array(z.string()),
  by: Channel,
  /** Their login name. */
  user: z.string(),
  at: z.string(),
});
export type Acceptance = z.infer<typeof Acceptance>;

/** A chart's endings, and the two that only a person brings about. */
const RunEnding = z.enum([...Ending.options, 'cancelled', 'accepted']);

type StateValue = string | { [key: string]: StateValue };
const StateValue: z.ZodType<StateValue> = z.union([
  z.string(),
  z.record(
    z.string(),
    z.lazy(() => StateValue),
  ),
]);

const Job = z.object({
  /** `prepare` runs a gate or builds a brief. `call` is one that outlasted its reply, or an approved command. */
  type: z.enum(['snapshot', 'baseline', 'prepare', 'agent', 'call', 'hints', 'merge', 'children']),
  phase: z.string().optional(),
});
export type Job = z.infer<typeof Job>;

/** In store format 1, a job's type was only the first part of its key. */
function withJobTypes(jobs: unknown): unknown {
  return mapValues(z.record(z.string(), z.looseObject({})).parse(jobs), (job, key) => ({
    type: key.split(':')[0],
    ...job,
  }));
}

/** A task of a parent's list, and the run that does it. */
const Child = z.object({
  task: z.string(),
  key: z.string(),
  title: z.string(),
  needs: z.array(z.string()),
  /** The task in whose run this one, a test, is written. */
  with: z.string().optional(),
  run: z.string().optional(),
  /** Its run's, if it has one. */
  status: z.enum([
    ...RunEnding.options,
    'running',
    'waiting',
    'paused',
    'blocked',
    'pending',
    'done',
    'skipped',
    'deferred',
  ]),
  reason: z.string().optional(),
  ticked: z.boolean().optional(),
});
export type Child = z.infer<typeof Child>;

const Schedule = z.object({
  /** How often a child's status has moved, and how many of those moves the parent has acted on. */
  moves: z.int(),
  seen: z.int(),
  /** The list as it was last read. */
  tasks: z.array(z.object({ id: z.string(), key: z.string(), line: z.int() })).optional(),
});
export type Schedule = z.infer<typeof Schedule>;

/** The task of a list that a run does, with any tests that go with it. */
const Listed = z.object({
  file: z.string(),
  title: z.string(),
  key: z.string(),
  ids: z.array(z.string()),
  keys: z.array(z.string()),
  /** By key, for what no gate shows: the files of which the run must change one. With none, any test file will do. */
  proofs: z.record(z.string(), z.array(z.string())).default({}),
  for_documents: z.boolean(),
  commit: z.boolean(),
  parent: z.string().optional(),
});
export type Listed = z.infer<typeof Listed>;

/** Everything about a run that changes. What is fixed at its start is in its `Setup`. */
export const Run = z.object({
  id: z.string(),
  workflow: z.string(),
  project: z.string(),
  /** Where its files are, if not in the project's own folder. */
  checkout: z.string().optional(),
  /** For an isolated run: the project's tree that its checkout last started from. */
  origin: z.string().optional(),
  /** Its checkout outlives the merge. */
  kept_checkout: z.boolean().optional(),
  /** The config's `roles`, for guards and permissions, which see only the run. */
  roles: Config.shape.roles.optional(),
  driver: Driver,
  /** With its amendments. */
  task: z.string(),
  amendments: z.array(z.string()).default([]),
  /** No writing agent has been told of the latest amendment yet. */
  amended: z.boolean().optional(),
  inputs: Output,
  started_at: z.string(),
  updated_at: z.string(),
  /** Orders visits, questions and messages. */
  clock: z.int(),

  // Where it is.
  state: StateValue,
  phases: z.record(z.string(), PhaseState),
  iteration: z.int(),
  max_iterations: z.int(),
  read_only: z.boolean(),
  /** Its change was made before it began. It changes nothing itself, so it holds no tree and has nothing to undo. */
  judging: z.boolean().optional(),
  report_is_current: z.boolean(),
  question: Question.optional(),
  pause: z.string().optional(),
  /** The phase of an isolated run that completed last, and the state before that: the way back from a failed merge. */
  handed_in: z.object({ phase: z.string(), state: StateValue }).optional(),
  /** The ending that it gets once it is merged, and the tree for which that stands. */
  merging: z
    .object({
      ending: RunEnding,
      tree: z.string().optional(),
      conflicts: z.array(z.string()),
      /** The project has changed one of the run's own files. */
      overlaps: z.boolean(),
    })
    .optional(),
  ending: RunEnding.optional(),
  /** The ending to go back to if an undo is reversed. */
  undone: RunEnding.optional(),
  /** Work in hand, and the process doing it. */
  jobs: z.preprocess(withJobTypes, z.record(z.string(), Job.extend({ owner: z.string() }))),

  // Task lists.
  children: z.array(Child).optional(),
  schedule: Schedule.optional(),
  listed: Listed.optional(),

  // The files.
  base: z.string().optional(),
  /** The tree as last handed in, and how it differs from `base`. */
  tree: z.string().optional(),
  /** The tree as it was when the run was cancelled or displaced. What changes after that is not the run's. */
  left_tree: z.string().optional(),
  change: z
    .object({
      /** A renamed file is here under both its names. */
      files: z.array(z.string()),
      renames: z.array(z.object({ from: z.string(), to: z.string() })).optional(),
      added: z.int(),
      removed: z.int(),
      /** How much of that is test files. */
      tests: z.object({ files: z.int(), lines: z.int() }).optional(),
    })
    .optional(),
  /** Where the user's git stood at the start, with its mark as last seen. */
  git: GitPosition.optional(),
  /** `base` as it was before git moved it. */
  first_base: z.string().optional(),
  /** The commit that holds the change. */
  commit: z.string().optional(),
  touched_files: z.array(z.string()),
  /** Rises with each edit or command, since those can change what no snapshot sees. */
  epoch: z.int(),

  // The evidence.
  /** Fixed as the first writing phase is entered. */
  kind: Kind.optional(),
  baseline: z.union([z.enum(['unneeded', 'pending', 'missed']), Evidence]),
  /** Editing has begun, so a baseline that is still to be taken is taken in a copy. */
  baseline_in_copy: z.boolean().optional(),
  /** An agent has asked for it, and so needs no message about it. */
  baseline_asked: z.boolean().optional(),
  /** What the baseline's checks failed to reach, until a person has been asked about it. */
  lacks: Network.optional(),
  evidence: Evidence.optional(),
  review: z
    .object({ tree: z.string().optional(), approved: z.boolean(), independent: z.boolean().optional() })
    .optional(),
  /** What the gate cannot judge in this tree, as far as it has been found, for the reviewer and the report. */
  hints: z.object({ tree: z.string(), found: z.array(z.string()), done: z.boolean() }).optional(),
  /** The change has been sent back once with the gate's findings, and will not be for those again. */
  findings_sent: z.boolean().optional(),
  /** What the previous round left: its findings, its trees, and how many rounds in a row changed nothing. */
  round: z
    .object({
      findings: z.array(z.string()),
      tree: z.string().optional(),
      judged: z.string().optional(),
      idle: z.int(),
    })
    .optional(),
  objection: z.string().optional(),
  stop_objected: z.boolean().optional(),
  /** Anything here keeps the run from ending `verified`. */
  doubts: z.array(z.string()),
  /** What kept it from that, once it has ended. */
  findings: z.array(Finding).optional(),
  acceptances: z.array(Acceptance).default([]),
  reasons: z.array(z.string()),
  notes: z.array(z.string()),
  /** The hunks in existing tests and check set-up that a person should read. */
  suspect_diff: z.string().optional(),

  // What agents are told.
  /** Editing agents' requests for more files. */
  file_requests: z.array(z.string()),
  answers: z.array(
    z.object({ phase_id: z.string(), question: z.string(), answer: z.string(), by: Channel.optional() }),
  ),
  scratch: z.array(z.object({ id: z.int(), phase_id: z.string(), text: z.string() })),
  /** The clock at the client's latest call: scratch messages after it are news. */
  heard: z.int(),
  /** The clock when a view last showed the client such news, so that its next reply does not repeat them. */
  shown: z.int(),
  /** For each conversation, the parts of briefs that it has had. */
  seen: z.record(z.string(), z.array(z.string())),
  usage: z.record(z.string(), Usage),
  /** By phase, the most dollars that its agent's request in flight can cost. */
  reserved: z.record(z.string(), z.number()).default({}),
});
export type Run = z.infer<typeof Run>;

export type Status = NonNullable<Run['ending']> | 'running' | 'waiting' | 'paused' | 'blocked';

/** The phases whose agents have given up. */
export const blockedPhases = (run: Run) => Object.values(run.phases).filter(({ status }) => status === 'blocked');

export function statusOf(run: Run): Status {
  if (run.ending) return run.ending;
  if (run.pause) return 'paused';
  if (blockedPhases(run).length > 0) return 'blocked';
  return run.question ? 'waiting' : 'running';
}

/** Whether work may go on. A question holds up only the phase that asked it. */
export function isLive(run: Run): boolean {
  return ['running', 'waiting'].includes(statusOf(run));
}

/** Whether it ended with nothing open against it. */
export const isSound = ({ ending }: Run) => ending === 'verified' || ending === 'accepted' || ending === 'completed';

export const checkoutOf = (run: Run) => run.checkout ?? run.project;

/** What the run wrote, and whatever else differs from its starting point. */
export const changedFiles = (run: Run) => [...new Set([...run.touched_files, ...(run.change?.files ?? [])])];

export function stateOf(run: Run, phaseId: string): PhaseState {
  const state = run.phases[phaseId];
  if (!state) throw new Error(`Run ${run.id} has no phase ${phaseId}.`);
  return state;
}

/** Without one, nothing tells the run's failures from those that were there before. */
export function hasBaseline({ baseline }: Run): boolean {
  return typeof baseline === 'object' && baseline.checks.length > 0;
}

export function ask(run: Run, question: Omit<Question, 'id'>): void {
  run.question = { id: ++run.clock, ...question };
}

/** Leaves a message for a phase's agent. Only the latest few are kept. */
export function tell(run: Run, phaseId: string, text: string): void {
  run.scratch = [...run.scratch.slice(-9), { id: ++run.clock, phase_id: phaseId, text }];
}

/** Records something that the user should know, once. */
export function note(run: Run, ...texts: string[]): void {
  run.notes = [...new Set([...run.notes, ...texts])].slice(-20);
}

export function newRun(
  request: Pick<Run, 'id' | 'workflow' | 'project' | 'driver' | 'task' | 'inputs' | 'read_only' | 'report_is_current'>,
  phaseIds: string[],
  now: string,
): Run {
  return {
    ...request,
    started_at: now,
    updated_at: now,
    clock: 0,
    state: {},
    phases: Object.fromEntries(phaseIds.map((id) => [id, { status: 'pending', visit: 0 }])),
    iteration: 1,
    max_iterations: meaningOf(request.inputs).max_iterations ?? 10,
    jobs: {},
    touched_files: [],
    epoch: 0,
    baseline: 'unneeded',
    amendments: [],
    acceptances: [],
    doubts: [],
    reasons: [],
    notes: [],
    file_requests: [],
    answers: [],
    scratch: [],
    heard: 0,
    shown: 0,
    seen: {},
    usage: {},
    reserved: {},
  };
}

/** What is fixed when a run starts, so that nothing the run edits can change its own rules. */
export const Setup = z.object({
  workflow: Workflow,
  config: Config,
  hooks: Hooks,
  checks: z.array(Check),
  /** For the ending: what CI runs and the checks do not, and which of them are guesses. */
  caveats: z.array(z.string()).default([]),
  /** What AGENTS.md, CLAUDE.md and the like say for the whole project. */
  instructions: z.string().optional(),
  /** The skills that an agent may pick for another. Those that built-in agents own are about their roles, so not offered. */
  skills: z.array(z.object({ name: z.string(), description: z.string(), owned: z.boolean() })),
  /** What the conversation adds, and the first phases, which alone see it. */
  context: z.object({ text: z.string(), phases: z.array(z.string()) }).optional(),
  /** Shown with the task: an earlier run's findings, and what the opening hooks added. */
  background: z.array(z.string()),
});
export type Setup = z.infer<typeof Setup>;
