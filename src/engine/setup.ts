import * as z from 'zod';
import { Config } from '../catalog/config.ts';
import { Hooks } from '../catalog/hooks.ts';
import { Workflow } from '../catalog/workflow.ts';
import { Check } from '../checks/check.ts';

/** What is fixed when a run starts, so that nothing the run edits can change its own rules. */
export const Setup = z.object({
  workflow: Workflow,
  config: Config,
  hooks: Hooks,
  checks: z.array(Check),
  /** The project's AGENTS.md or CLAUDE.md. */
  instructions: z.string().optional(),
  /** The skills that an agent may pick for another. Those that built-in agents own are about their roles, so not offered. */
  skills: z.array(z.object({ name: z.string(), description: z.string(), owned: z.boolean() })),
  /** What the conversation adds, and the first phases, which alone see it. */
  context: z.object({ text: z.string(), phases: z.array(z.string()) }).optional(),
  /** Shown with the task: an earlier run's findings, and what the opening hooks added. */
  background: z.array(z.string()),
});
export type Setup = z.infer<typeof Setup>;
