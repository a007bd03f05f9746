import * as z from 'zod';

/** The top-level final states that a chart may have. Each is named for the status it gives the run. */
export const Ending = z.enum(['verified', 'needs_review', 'completed', 'failed']);
export type Ending = z.infer<typeof Ending>;

/**
 * What the server tells a chart. `completed`: this state's phase is done. `changed`: files changed during a read-only
 * phase. `objected`: a Stop hook refused the ending. `widen`: the agent needs files that it may not edit.
 */
export const ChartEvent = z.enum(['completed', 'changed', 'objected', 'widen']);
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
  output: JsonSchema.optional().describe('JSON Schema of the object that the phase owes.'),
  cites: z.array(z.string()).optional().describe('Output fields whose paths must exist: files, findings.file.'),
  sees: z.array(Section).optional().describe('What the brief shows. Default: task and outputs.'),
  clean: z.array(z.string()).optional().describe('Kinds of check that must show no new errors before it completes.'),
  automatic: z.boolean().optional().describe('Completes without its agent if its clean checks already pass.'),
  review: z.boolean().optional().describe('Its output is a verdict on the change.'),
  max_questions: z.int().min(0).optional().describe('How often its agent may ask the user.'),
  gate: z.boolean().optional().describe('The server runs every check and judges the change.'),
  confirm: z.string().optional().describe('A question for the user, in place of an agent. Gives `confirmed`.'),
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
