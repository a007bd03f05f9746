import { isAbsolute, posix, relative } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { type Kind, type Meaning, meaningOf } from '../catalog/meanings.ts';
import type { Phase, Workflow } from '../catalog/workflow.ts';
import { describeResults } from '../gates/describe.ts';
import { type Evidence, type Finding, mendable } from '../gates/evidence.ts';
import { limits } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import { isForTests } from '../workspace/files/classify.ts';
import { parseArguments } from './arguments.ts';
import { checkoutOf, hasBaseline, Output, type Run } from './run.ts';
import { logUri } from './uris.ts';

/** As much of JSON Schema as a brief shows. */
const Shape = z.object({
  type: z.union([z.string(), z.array(z.string())]).optional(),
  enum: z.array(z.unknown()).optional(),
  required: z.array(z.string()).optional(),
  description: z.string().optional(),
  get items() {
    return Shape.optional().catch(undefined);
  },
  get properties() {
    return z.record(z.string(), Shape).optional().catch(undefined);
  },
});
type Shape = z.infer<typeof Shape>;

function render(shape: Shape): string {
  if (shape.enum) return shape.enum.map((value) => JSON.stringify(value)).join(' | ');
  if (shape.items) return shape.items.enum ? `(${render(shape.items)})[]` : `${render(shape.items)}[]`;
  if (!shape.properties) return [shape.type ?? 'any'].flat().join(' | ');
  const fields = Object.entries(shape.properties).map(([name, field]) => {
    const comment = field.description ? ` /* ${field.description} */` : '';
    return `${name}${shape.required?.includes(name) ? '' : '?'}: ${render(field)}${comment}`;
  });
  return `{ ${fields.join(', ')} }`;
}

/** A JSON Schema as a TypeScript-like type, which costs a model a fraction of the tokens. */
export function describeShape(schema: object): string {
  return render(Shape.parse(schema));
}

const optionalSummary = { type: 'object', properties: { summary: { type: 'string' } } };

/** Checks an output and keeps only the fields that its phase declares, so that no agent can set another's facts. */
export function parseOutput(phase: Phase, given: unknown): Output {
  if (JSON.stringify(given ?? {}).length > limits.textBytes) {
    throw new Refusal(`The output is over ${limits.textBytes / 1024} KB. Call submit again with a shorter one.`);
  }
  const schema: Output = phase.output ?? optionalSummary;
  const remedy = `Call submit again with output: ${describeShape(schema)}`;
  const output = Output.parse(parseArguments(z.fromJSONSchema(schema), given, remedy));
  const declared = Shape.parse(schema).properties;
  const kept = Object.entries(output).filter(
    ([field, value]) => value !== undefined && (!declared || field in declared),
  );
  const { untested } = meaningOf(phase.writes ? output : {});
  return { ...Object.fromEntries(kept), ...(untested && { untested }) };
}

/** The outputs handed in so far, oldest first. */
export function outputsOf(run: Run): { phase: string; visit: number; output: Output }[] {
  return Object.entries(run.phases)
    .flatMap(([phase, { visit, output }]) => (output ? [{ phase, visit, output }] : []))
    .sort((a, b) => a.visit - b.visit);
}

/** A field's value in the latest output that has it, or else in the run's inputs. Guards route on these. */
export function fact(run: Run, field: string): unknown {
  return outputsOf(run).findLast(({ output }) => field in output)?.output[field] ?? run.inputs[field];
}

/** What the inputs and all the outputs so far mean to the engine. Of two values for a field, the later stands. */
export function meaningsOf(run: Run): Meaning {
  return Object.assign(meaningOf(run.inputs), ...outputsOf(run).map(({ output }) => meaningOf(output)));
}

/** The caller's word on the kind stands over an agent's. */
export const kindOf = (run: Run): Kind => run.kind ?? meaningOf(run.inputs).kind ?? meaningsOf(run).kind ?? 'fix';

/** The gate's findings on the current tree that its author could put right. */
export function findingsToMend(run: Run): Finding[] {
  const { evidence } = run;
  return evidence && evidence.tree === run.tree ? mendable(evidence, meaningsOf(run).untested !== undefined) : [];
}

/** The latest output that has this field. */
export const latestWith = (run: Run, field: keyof Meaning) => outputsOf(run).findLast(({ output }) => field in output);

/** Those of `paths` that no entry covers. An entry is a file, a folder or a glob. */
export function uncovered(run: Run, paths: string[], entries: string[]): string[] {
  const patterns = entries.map((entry) => {
    const inProject = isAbsolute(entry) ? relative(checkoutOf(run), entry) : entry;
    return posix.join(inProject.replaceAll('\\', '/'), '.');
  });
  const covers = (pattern: string, path: string) =>
    pattern === '.' || `${path}/`.startsWith(`${pattern}/`) || picomatch.isMatch(path, pattern, { dot: true });
  return paths.filter((path) => !patterns.some((pattern) => covers(pattern, path)));
}

/** Those of `paths` that the run may not edit. It may always edit tests, and any file if it has no `editable_files`. */
export function outOfScope(run: Run, paths: string[]): string[] {
  const editable = meaningsOf(run).editable_files;
  return editable ? uncovered(run, paths, editable).filter((path) => !isForTests(path, run.roles)) : [];
}

/** The last word of the agents who did the work, as opposed to those who judged it. */
export function summaryOf(workflow: Workflow, run: Run): string | undefined {
  const workers = workflow.phases.filter((phase) => phase.kind === 'agent' && !phase.review).map(({ id }) => id);
  const { summary, overview } = meaningOf(outputsOf(run).findLast(({ phase }) => workers.includes(phase))?.output);
  return summary ?? overview;
}

export function describeEvidence(run: Run, evidence: Evidence): string {
  const results = describeResults(evidence, (log) => logUri(run.id, log));
  const isUnsure = evidence.verdict === 'failed' && !hasBaseline(run);
  return isUnsure ? `There is no baseline, so failures marked new may have been there before.\n${results}` : results;
}

/** Everything held against the current tree, by reviewers, the gate and the Stop hook, as one list. */
export function feedbackOn(run: Run): string[] {
  const { evidence } = run;
  const failing = evidence && evidence.tree === run.tree && ['failed', 'old_failures'].includes(evidence.verdict);
  const outputs = outputsOf(run).map(({ output }) => meaningOf(output));
  return [
    ...outputs
      .filter((output) => output.verdict === 'needs_changes')
      .flatMap((output) => output.findings ?? [])
      .map(({ file, line, message }) => `Review, ${file}:${line}: ${message}`),
    ...(failing ? [describeEvidence(run, evidence)] : []),
    ...findingsToMend(run).map(({ message }) => message),
    ...outputs.flatMap(({ diagnosis }) => (diagnosis ? [`Diagnosis: ${diagnosis}`] : [])),
    ...(run.objection ? [run.objection] : []),
  ];
}
