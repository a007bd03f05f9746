import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { Chart } from '../src/catalog/chart.ts';
import { ConfigFile } from '../src/catalog/config.ts';
import { HooksFile } from '../src/catalog/hooks.ts';
import { actions, guards } from '../src/engine/guards.ts';
import { shipped } from '../src/installation.ts';

/** Each name that a chart may use, with its meaning and its params. */
function choices(named: typeof guards | typeof actions) {
  const names = Object.entries(named).map(([name, { description, params }]) => {
    const { $schema: _, ...shape } = z.toJSONSchema(params, { io: 'input' });
    return {
      description,
      anyOf: [{ const: name }, { type: 'object', properties: { type: { const: name }, params: shape } }],
    };
  });
  return { anyOf: [...names, { type: 'array' }] };
}

/** The engine, which the catalog cannot import, is what knows the guards and actions. */
function override({ jsonSchema: { properties } }: { jsonSchema: z.core.JSONSchema.BaseSchema }) {
  if (!properties?.guard) return;
  for (const key of ['guard', 'actions']) properties[key] = { $ref: `#/$defs/${key}`, ...properties[key] };
}

/** The JSON Schemas that editors use, by path from the package's root. */
export function schemaFiles(): Record<string, string> {
  return Object.fromEntries(
    Object.entries({ chart: Chart, config: ConfigFile, hooks: HooksFile }).map(([name, schema]) => {
      const json = { title: `gatechart ${name}`, ...z.toJSONSchema(schema, { io: 'input', override }) };
      if (schema === Chart) json.$defs = { guard: choices(guards), actions: choices(actions), ...json.$defs };
      return [`schemas/${name}.json`, `${JSON.stringify(json, null, 2)}\n`];
    }),
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [file, content] of Object.entries(schemaFiles())) writeFileSync(shipped(file), content);
}
