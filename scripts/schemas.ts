import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { Chart } from '../src/catalog/chart.ts';
import { ConfigFile } from '../src/catalog/config.ts';
import { HooksFile } from '../src/catalog/hooks.ts';
import { shipped } from '../src/installation.ts';

/** The JSON Schemas that editors use, by path from the package's root. */
export function schemaFiles(): Record<string, string> {
  return Object.fromEntries(
    Object.entries({ chart: Chart, config: ConfigFile, hooks: HooksFile }).map(([name, schema]) => {
      const json = { title: `gatechart ${name}`, ...z.toJSONSchema(schema, { target: 'draft-2020-12', io: 'input' }) };
      return [`schemas/${name}.json`, `${JSON.stringify(json, null, 2)}\n`];
    }),
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [file, content] of Object.entries(schemaFiles())) writeFileSync(shipped(file), content);
}
