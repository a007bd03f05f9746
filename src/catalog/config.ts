import * as z from 'zod';
import { roles } from '../workspace/files/classify.ts';
import { parseJson, validate } from './documents.ts';
import type { Source } from './sources.ts';

const day = 24 * 60 * 60;

export const Seconds = z.number().max(day, 'Give seconds, a day at most');
export const CommandText = z.string().regex(/\S/, 'The command is empty');

export const Config = z.object({
  checks: z
    .record(z.string(), z.union([CommandText, z.literal(false)]))
    .default({})
    .describe('A command for test, types, lint, build or any other name. false switches off a check that was found.'),
  env: z.record(z.string(), z.string()).default({}).describe('Environment variables for the checks.'),
  models: z
    .strictObject({ strategic: z.string().min(1).optional(), execution: z.string().min(1).optional() })
    .default({})
    .describe('The model for each tier of agent, under the api driver.'),
  roles: z
    .partialRecord(z.enum(roles), z.array(z.string().min(1)))
    .default({})
    .describe('Globs for files that are not what their paths suggest: source, test, fixture, setup or doc.'),
  check_timeout: Seconds.positive().default(900).describe('Seconds that one check may take.'),
  baseline_wait: Seconds.min(0)
    .default(0)
    .describe('Seconds that the first edit waits for the baseline, before that moves to a copy of the project.'),
});
export type Config = z.infer<typeof Config>;

/** `.gatechart/config.json`. */
export const ConfigFile = z.strictObject({ $schema: z.string().optional(), ...Config.shape });

function advice(key: string): string | undefined {
  if (!/sandbox|network|confine|cost|spend|budget|driver|api|url/i.test(key)) return undefined;
  return "A project's files cannot loosen the sandbox or affect spending: set that where the server is started.";
}

export function readConfig(source: Source): Config {
  const { $schema: _, ...config } = validate(parseJson(source), ConfigFile, advice);
  return config;
}
