import * as z from 'zod';
import type { Phase } from '../catalog/workflow.ts';
import { oncePerObject } from '../collections.ts';
import { parseArguments } from '../engine/arguments.ts';
import type { Question, Run } from '../engine/run.ts';
import type { Picture } from '../workspace/files/content.ts';
import type { FileWrite } from '../workspace/files/edits.ts';
import type { Move } from '../workspace/files/moves.ts';
import type { Place } from '../workspace/files/projects.ts';

/** What a tool has to work with. It changes nothing itself: the dispatcher acts on what it returns. */
export interface ToolContext {
  place: Place;
  run: Run;
  phase: Phase;
  signal: AbortSignal;
  /** Notes that the run has now read these files, and so may replace them. */
  saw(paths: string[]): void;
  runCommand(command: string, unsandboxed?: boolean): Promise<ToolResult>;
  runChecks(): Promise<ToolResult>;
  /** One page of this run's logs or diff, or of a skill. */
  inspect(uri: string): Promise<string>;
}

/** What a tool asks the dispatcher to do and say. */
export interface ToolResult {
  text: string;
  pictures?: Picture[];
  /** It ran but did not succeed, so its `phase_status` has no effect. */
  failed?: boolean;
  /** Checked against the run's scope, then written all or none, in a way that can be undone. */
  writes?: FileWrite[];
  /** Checked and undone as writes are. */
  move?: Move;
  /** Parks the phase until the user answers. */
  question?: Omit<Question, 'id' | 'phase_id'>;
  /** What the phase hands in. */
  output?: unknown;
}

/** A tool that only reads needs no run, so it gets one only if there is one. */
type ReadContext = Pick<ToolContext, 'place' | 'signal' | 'saw'> & Partial<ToolContext>;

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

/** What every agent tool takes besides its own arguments. This is the one place that adds them. */
export const phaseArguments = {
  phase_id: z.string(),
  phase_status: z.enum(['in_progress', 'completed', 'blocked']).optional(),
};

export const schemaOf = oncePerObject((tool: Tool) => z.strictObject({ ...tool.input, ...phaseArguments }));

export function parseCall(tool: Tool, given: unknown) {
  const remedy = tool.handsIn
    ? `Call ${tool.name} again, with the phase's fields inside output.`
    : `Call ${tool.name} again.`;
  const { phase_id, phase_status, ...input } = parseArguments(schemaOf(tool), given, remedy);
  return { phaseId: phase_id, status: phase_status ?? (tool.handsIn ? 'completed' : 'in_progress'), input };
}

/** JSON Schema as clients and the Anthropic API take it: flat, with no dialect, and nothing that only costs tokens. */
export function jsonSchemaOf(schema: z.ZodType) {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      for (const key of ['additionalProperties', 'propertyNames', 'minLength', 'minItems', 'minimum', 'maximum']) {
        delete jsonSchema[key];
      }
    },
  });
  return { ...json, type: 'object' as const };
}
