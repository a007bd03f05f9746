import * as z from 'zod';
import type { Phase } from '../catalog/workflow.ts';
import type { Question } from '../engine/run.ts';
import type { FileWrite } from '../workspace/files/edits.ts';
import type { Place } from '../workspace/files/projects.ts';
import type { OpenRun } from './open-run.ts';

export interface ToolContext {
  place: Place;
  open: OpenRun;
  phase: Phase;
  signal: AbortSignal;
}

/** What a tool asks the dispatcher to do and say. */
export interface ToolResult {
  text: string;
  /** It ran but did not succeed, so its `phase_status` has no effect. */
  failed?: boolean;
  /** Checked against the run's scope, then written all or none, in a way that can be undone. */
  writes?: FileWrite[];
  /** Parks the phase until the user answers. */
  question?: Omit<Question, 'id' | 'phase_id'>;
  /** What the phase hands in. */
  output?: unknown;
}

/** A tool that only reads needs no run, so it gets one only if there is one. */
type ReadContext = Pick<ToolContext, 'place' | 'signal'> & Partial<ToolContext>;

type Definition<Shape extends z.ZodRawShape, Input> = {
  name: string;
  /** Must stand alone: some clients show the model nothing else. */
  description: string;
  input: Shape;
  /** Makes `completed` its default `phase_status`, and lets it hand in an output. */
  handsIn?: true;
} & (
  | { effect: 'read'; execute(input: Input, context: ReadContext): ToolResult | Promise<ToolResult> }
  | {
      effect: 'write' | 'command' | 'control';
      execute(input: Input, context: ToolContext): ToolResult | Promise<ToolResult>;
    }
);

export type Tool = Definition<z.ZodRawShape, Record<string, unknown>>;

/** A tool is one value in one `*.tool.ts` file. Its schema, validation and reference page all derive from it. */
export function defineTool<Shape extends z.ZodRawShape>(tool: Definition<Shape, z.infer<z.ZodObject<Shape>>>): Tool {
  const schema = z.object(tool.input);
  return tool.effect === 'read'
    ? { ...tool, execute: (input: unknown, context: ReadContext) => tool.execute(schema.parse(input), context) }
    : { ...tool, execute: (input: unknown, context: ToolContext) => tool.execute(schema.parse(input), context) };
}
