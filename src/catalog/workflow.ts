import * as z from 'zod';
import { Agent } from './agent.ts';
import { Chart, PhaseMeta, Section } from './chart.ts';
import { Skill } from './skill.ts';

export const Phase = z.object({
  /** Its state's key, which is unique in the chart. */
  id: z.string(),
  /** Keys from the root. */
  path: z.array(z.string()),
  kind: z.enum(['agent', 'gate', 'confirm']),
  /** The key of its region, inside a parallel state. */
  region: z.string().optional(),
  agent: z.string().optional(),
  /** The shared prompt's body, then the state's own. For `confirm`, the question. */
  instructions: z.string(),
  /** The agent's, narrowed. Always has `submit`. */
  tools: z.array(z.string()),
  /** Whether one of its tools writes files. */
  writes: z.boolean(),
  output: PhaseMeta.shape.output,
  cites: z.array(z.string()),
  sees: z.array(Section),
  clean: z.array(z.string()),
  automatic: z.boolean(),
  review: z.boolean(),
  max_questions: z.number().optional(),
});
export type Phase = z.infer<typeof Phase>;

/** A chart with all that it refers to. Plain JSON, since each run keeps the one that it started with. */
export const Workflow = z.object({
  name: z.string(),
  description: z.string(),
  builtIn: z.boolean(),
  /** The YAML. */
  source: z.string(),
  chart: Chart,
  /** In document order. */
  phases: z.array(Phase),
  agents: z.record(z.string(), Agent),
  /** Those of its agents. */
  skills: z.record(z.string(), Skill),
  /** The text of its `state_file` and `report_file`, by name. */
  templates: z.record(z.string(), z.string()),
});
export type Workflow = z.infer<typeof Workflow>;
