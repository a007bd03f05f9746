import * as z from 'zod';
import { describeEvidence, Findings } from '../engine/findings.ts';
import { hasBaseline, Output, type Run } from '../engine/run.ts';
import type { ToolContext } from '../tools/tool.ts';
import { withoutLines } from '../workspace/files/lines.ts';
import { existsIn } from '../workspace/files/paths.ts';
import { fire } from './fire.ts';
import { scopeObjection } from './pre-tool-use.ts';

/** The strings at a dotted path, through any arrays on the way. */
function stringsAt(value: unknown, [key, ...rest]: string[]): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => stringsAt(item, key === undefined ? [] : [key, ...rest]));
  if (key === undefined) return typeof value === 'string' ? [value] : [];
  return stringsAt(Output.safeParse(value).data?.[key], rest);
}

function missingFiles({ place, phase }: ToolContext, run: Run, output: Output): string | undefined {
  const missing = phase.cites
    .flatMap((field) => stringsAt(output, field.split('.')))
    .filter((cited) => {
      const path = withoutLines(cited);
      // A reviewer may cite a file that the change deleted.
      return !existsIn(place, path) && !run.change?.files.includes(path);
    });
  if (missing.length === 0) return undefined;
  return `These cited files do not exist: ${missing.join(', ')}. Cite only the paths of existing files, then submit again.`;
}

function unsupportedVerdict({ phase }: ToolContext, output: Output): string | undefined {
  if (!phase.review || output.verdict !== 'needs_changes' || Findings.min(1).safeParse(output.findings).success) {
    return undefined;
  }
  return 'needs_changes must come with findings: { file, line, message }[]. Submit again with them, or approve.';
}

function unknownSkills({ open, phase }: ToolContext, output: Output): string | undefined {
  if (!phase.sees.includes('skills')) return undefined;
  const known = open.setup.skills.map(({ name }) => name);
  const picked = z.array(z.string()).catch([]).parse(output.skills);
  const unknown = picked.filter((name) => !known.includes(name));
  return unknown.length > 0
    ? `No such skill: ${unknown.join(', ')}. Pick from those in the brief, or none.`
    : undefined;
}

/** Edits outside the scope are refused outright, so this finds what commands did. */
async function strayChanges({ open, phase }: ToolContext, run: Run): Promise<string | undefined> {
  if (!phase.writes || !run.base || !scopeObjection(run, open.ledger.touched())) return undefined;
  const changes = await open.snapshots.changes(run.base, await open.snapshots.take());
  const own = open.ledger.touched().filter((path) => changes.some((change) => change.path === path));
  const objection = scopeObjection(run, own);
  return objection && `${objection} Otherwise put them back as they were.`;
}

async function newErrors({ open, phase, signal }: ToolContext, run: Run): Promise<string | undefined> {
  // With no baseline, an old error would hold the phase open for good. The gate still sees it.
  if (!hasBaseline(run)) return undefined;
  if (!open.setup.checks.some(({ kind, name }) => phase.clean.includes(kind) || phase.clean.includes(name))) {
    return undefined;
  }
  const evidence = await open.withGate((gate) => gate.check({ kinds: phase.clean, epoch: run.epoch }, signal), signal);
  if (evidence.verdict !== 'failed') return undefined;
  const checks = evidence.checks
    .map((check) => ({ ...check, failures: check.failures.filter(({ age }) => age === 'new') }))
    .filter(({ failures }) => failures.length > 0);
  return `Fix these first, then finish again:\n${describeEvidence(run, { ...evidence, checks })}`;
}

/** TaskCompleted: why this phase cannot complete yet, if there is a reason. It checks facts, never an agent's wording. */
export async function taskCompleted(context: ToolContext, output: Output): Promise<string | undefined> {
  const { open, phase, signal } = context;
  const run = open.read();
  const payload = { phase_id: phase.id, agent: phase.agent, task_subject: run.task, output };
  const call = {
    event: 'TaskCompleted',
    subject: phase.id,
    payload,
    mayWrite: phase.writes ? run.touched_files : undefined,
  } as const;
  return (
    missingFiles(context, run, output) ??
    unsupportedVerdict(context, output) ??
    unknownSkills(context, output) ??
    (await strayChanges(context, run)) ??
    (await fire(open, call, signal))?.objection ??
    (await newErrors(context, run))
  );
}
