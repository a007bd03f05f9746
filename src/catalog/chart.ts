import * as z from 'zod';
import type { KeyPath } from './problems.ts';

/** The top-level final states that a chart may have. Each is named for the status it gives the run. */
export const Ending = z.enum(['verified', 'needs_review', 'completed', 'failed']);
export type Ending = z.infer<typeof Ending>;

/** What the server tells a chart. */
export const ChartEvent = z
  .enum(['completed', 'changed', 'objected', 'widen'])
  .describe(
    "completed: this state's phase is done. " +
      'changed: files changed during a read-only phase; if nothing handles it, the run cannot end verified. ' +
      'objected: a hook refused the ending, or the task was amended; if nothing handles it, the run ends needs_review. ' +
      'widen: the agent submitted need_files, for files that it may not edit.',
  );
export type ChartEvent = z.infer<typeof ChartEvent>;

/** The parts of a brief that a phase can ask for. */
export const Section = z.enum(['task', 'outputs', 'history', 'skills', 'scope', 'checks', 'diff', 'evidence']);
export type Section = z.infer<typeof Section>;

const JsonSchema = z.record(z.string(), z.json());

/** A state's `meta`, and the front matter of a shared prompt. */
export const PhaseMeta = z.strictObject({
  agent: z.string().optional().describe('Who does the work. At a gate: who diagnoses a failure, under the api driver.'),
  prompt: z.string().optional().describe('A shared prompt: its instructions, and defaults for the other keys.'),
  instructions: z.string().optional().describe("What to do. Added to the shared prompt's instructions."),
  tools: z.array(z.string()).optional().describe("Narrows the agent's tools for this phase."),
  output: JsonSchema.optional().describe(
    'JSON Schema of the object that the phase owes. Undeclared fields are dropped, and the engine acts on these. ' +
      'editable_files: all that may be edited, besides tests; `scope` shows it with instruction, skills and reference_files. ' +
      'verdict (approved or needs_changes), findings and diagnosis: go into the next writing brief. ' +
      'steps and files: a plan. task_list: the path of a task list. summary or overview: the summary of the run. ' +
      'kind, before the first write, and untested, from a writing phase, need no declaring.',
  ),
  cites: z.array(z.string()).optional().describe('Output fields whose paths must exist: files, findings.file.'),
  sees: z.array(Section).optional().describe('What the brief shows. Default: task and outputs.'),
  clean: z.array(z.string()).optional().describe('Kinds of check that must show no new errors before it completes.'),
  automatic: z.boolean().optional().describe('Completes without its agent if its clean checks already pass.'),
  review: z.boolean().optional().describe('Its output is a verdict on the change, with `verdict` and `findings`.'),
  max_questions: z.int().min(0).optional().describe('How often its agent may ask the user.'),
  gate: z.boolean().optional().describe('The server runs every check and judges the change.'),
  confirm: z.string().optional().describe('A question for the user, in place of an agent. Gives `confirmed`.'),
  children: z
    .strictObject({ list: z.string(), workflow: z.string(), inputs: z.record(z.string(), z.json()).optional() })
    .optional()
    .describe(
      'In place of an agent: an isolated run of `workflow`, with `inputs`, for each task of a list. `list` is the input or output field that has its path.',
    ),
});
export type PhaseMeta = z.infer<typeof PhaseMeta>;

const Named = z.union([
  z.string(),
  z.strictObject({ type: z.string(), params: z.record(z.string(), z.json()).optional() }),
]);

const oneOrMany = <T extends z.ZodType>(item: T) => z.union([item, z.array(item)]);

const Transitions = oneOrMany(
  z.union([
    z.string(),
    z.strictObject({
      target: z.string(),
      guard: Named.optional(),
      actions: oneOrMany(Named).optional(),
      reenter: z.boolean().optional(),
      description: z.string().optional(),
    }),
  ]),
);

export const StateConfig = z.strictObject({
  id: z.string().optional(),
  type: z.enum(['parallel', 'final']).optional(),
  description: z.string().optional(),
  meta: PhaseMeta.optional(),
  initial: z.string().optional(),
  on: z.partialRecord(ChartEvent, Transitions).optional(),
  always: Transitions.optional(),
  onDone: Transitions.optional(),
  get states() {
    return z.record(z.string(), StateConfig).optional();
  },
});
export type StateConfig = z.infer<typeof StateConfig>;

/** A workflow: an XState machine config whose states carry phases in `meta`. */
export const Chart = z.strictObject({
  $schema: z.string().optional(),
  id: z.string(),
  description: z.string().optional(),
  meta: z
    .strictObject({
      command: z.boolean().optional().describe('false: a built-in chart that only run_workflow starts.'),
      judge: z
        .boolean()
        .optional()
        .describe('Judges the change since its `base` input, or HEAD, in copies. No phase may write.'),
      default_task: z.string().optional().describe('Makes `task` optional.'),
      inputs: z.record(z.string(), JsonSchema).optional().describe('Further arguments, a JSON Schema each.'),
      state_file: z.string().optional().describe('A template, rewritten in .claude/ as the run moves.'),
      report_file: z.string().optional().describe('A template, written to .claude/ when the run completes.'),
      recall: z.record(z.string(), z.string()).optional().describe('Input to report file: when set, agents read it.'),
    })
    .optional(),
  initial: z.string(),
  states: z.record(z.string(), StateConfig),
});
export type Chart = z.infer<typeof Chart>;

/** A chart's state, linked to those around it. */
export interface State {
  key: string;
  /** Keys from the root. */
  path: string[];
  at: KeyPath;
  config: StateConfig;
  parent?: State;
  children: State[];
  branches: Branch[];
}

export type Trigger = ChartEvent | 'always' | 'onDone';

/** A guard or an action, as a chart names it. */
export interface Use {
  type: string;
  params?: Record<string, unknown>;
  at: KeyPath;
}

/** One way out of a state. Of those with the same trigger, the first whose guard holds is taken. */
export interface Branch {
  from: State;
  trigger: Trigger;
  target: string;
  /** Absent if the target does not exist. */
  to?: State;
  guard?: Use;
  actions: Use[];
  at: KeyPath;
}

function itemsOf<T>(value: T | T[] | undefined, at: KeyPath): [T, KeyPath][] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value.map((item, index) => [item, [...at, index]]) : [[value, at]];
}

function useOf(named: string | Omit<Use, 'at'>, at: KeyPath): Use {
  return typeof named === 'string' ? { type: named, at } : { ...named, at };
}

function branchesOf(from: State): Branch[] {
  const { on, always, onDone } = from.config;
  const under = (trigger: Trigger, transitions: StateConfig['always'], ...keys: string[]) =>
    itemsOf(transitions, [...from.at, ...keys, trigger]).map(([transition, at]): Branch => {
      if (typeof transition === 'string') return { from, trigger, target: transition, actions: [], at };
      const guard = transition.guard === undefined ? undefined : useOf(transition.guard, [...at, 'guard']);
      const actions = itemsOf(transition.actions, [...at, 'actions']).map(([action, place]) => useOf(action, place));
      return { from, trigger, target: transition.target, guard, actions, at };
    });
  return [
    ...under('always', always),
    ...ChartEvent.options.flatMap((event) => under(event, on?.[event], 'on')),
    ...under('onDone', onDone),
  ];
}

function build(config: StateConfig, key: string, parent?: State): State {
  const path = parent ? [...parent.path, key] : [];
  const at = parent ? [...parent.at, 'states', key] : [];
  const state: State = { key, path, at, config, parent, children: [], branches: [] };
  state.children = Object.entries(config.states ?? {}).map(([name, child]) => build(child, name, state));
  state.branches = branchesOf(state);
  return state;
}

/** In document order. */
export function descendants(state: State): State[] {
  return state.children.flatMap((child) => [child, ...descendants(child)]);
}

/** The state, its parent and so on up to the root. */
export function lineage(state: State): State[] {
  return state.parent ? [state, ...lineage(state.parent)] : [state];
}

/** The regions of parallel states that a state lies in, innermost first. */
export function regionsAround(state: State): State[] {
  return lineage(state).filter(({ parent }) => parent?.config.type === 'parallel');
}

export function childOf(state: State | undefined, key: string | undefined): State | undefined {
  return state?.children.find((child) => child.key === key);
}

/** XState's rules: `sibling`, `.child` or `#id`, each followed by any further `.child`. */
function resolve({ from, target }: Branch, all: State[]): State | undefined {
  const [first = '', ...rest] = target.split('.');
  const byId = () => all.find((state) => state.config.id === first.slice(1));
  const start = first.startsWith('#') ? byId() : target.startsWith('.') ? from : childOf(from.parent, first);
  const found = rest.reduce(childOf, start);
  return found?.parent && found;
}

/** The chart as a tree of states, with each branch's target looked up. */
export function rootOf({ id, initial, states }: Chart): State {
  const root = build({ id, initial, states }, id);
  const all = [root, ...descendants(root)];
  for (const branch of all.flatMap((state) => state.branches)) branch.to = resolve(branch, all);
  return root;
}

/** The names that definitions may use. A guard or an action comes with the schema of its params. */
export interface Vocabulary {
  guards: Record<string, z.ZodType>;
  actions: Record<string, z.ZodType>;
  tools: Record<string, { effect: 'read' | 'write' | 'command' | 'control' }>;
}
