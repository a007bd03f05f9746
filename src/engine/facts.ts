import { isAbsolute, posix, relative } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import type { Workflow } from '../catalog/workflow.ts';
import type { Output, Run } from './run.ts';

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

export function listFact(run: Run, field: string): string[] | undefined {
  return z.array(z.string()).safeParse(fact(run, field)).data;
}

/** Those of `paths` that no entry covers. An entry is a file, a folder or a glob. */
export function uncovered(run: Run, paths: string[], entries: string[]): string[] {
  const patterns = entries.map((entry) => {
    const inProject = isAbsolute(entry) ? relative(run.project, entry) : entry;
    return posix.join(inProject.replaceAll('\\', '/'), '.');
  });
  const covers = (pattern: string, path: string) =>
    pattern === '.' || `${path}/`.startsWith(`${pattern}/`) || picomatch.isMatch(path, pattern, { dot: true });
  return paths.filter((path) => !patterns.some((pattern) => covers(pattern, path)));
}

/** Those of `paths` that the run may not edit. Without an `editable_files` output, it may edit any. */
export function outOfScope(run: Run, paths: string[]): string[] {
  const editable = listFact(run, 'editable_files');
  return editable ? uncovered(run, paths, editable) : [];
}

/** The last word of the agents who did the work, as opposed to those who judged it. */
export function summaryOf(workflow: Workflow, run: Run): string | undefined {
  const workers = workflow.phases.filter((phase) => phase.kind === 'agent' && !phase.review).map(({ id }) => id);
  const output = outputsOf(run).findLast(({ phase }) => workers.includes(phase))?.output;
  return z.string().safeParse(output?.summary ?? output?.overview).data;
}
