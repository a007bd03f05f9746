import * as z from 'zod';
import { parseArguments } from '../engine/arguments.ts';
import type { Tool } from '../tools/tool.ts';

/** What every agent tool takes besides its own arguments. This is the one place that adds them. */
export const phaseArguments = {
  phase_id: z.string(),
  phase_status: z.enum(['in_progress', 'completed', 'blocked']).optional(),
};

const schemas = new WeakMap<Tool, ReturnType<typeof build>>();
const build = (tool: Tool) => z.strictObject({ ...tool.input, ...phaseArguments });

export function schemaOf(tool: Tool) {
  const schema = schemas.get(tool) ?? build(tool);
  schemas.set(tool, schema);
  return schema;
}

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
