import * as z from 'zod';
import { meaningOf } from '../catalog/meanings.ts';
import type { Phase } from '../catalog/workflow.ts';
import { describeEvidence } from '../engine/outputs.ts';
import { scopeObjection } from '../engine/permissions.ts';
import { hasBaseline, Output, type Run } from '../engine/run.ts';
import { messageOf } from '../refusal.ts';
import { readTaskList } from '../tasks/list.ts';
import { withoutLines } from '../workspace/files/lines.ts';
import { existsIn } from '../workspace/files/paths.ts';
import { runHooks } from './hooks.ts';
import { awaitBaseline, type OpenRun, withGate } from './open.ts';

/** Why this phase cannot complete yet, if there is a reason. It checks facts, never an agent's wording. */
export async function objectionTo(
  open: OpenRun,
  phase: Phase,
  output: Output,
  signal: AbortSignal,
): Promise<string | undefined> {
  const run = open.read();
  const common = { phase_id: phase.id, output };
  async function taskCompletedHooks() {
    const payload = { ...common, agent: phase.agent, task_id: phase.id, task_subject: run.task };
    const mayWrite = phase.writes ? run.touched_files : undefined;
    return (await runHooks(open, { event: 'TaskCompleted', subject: phase.id, payload, mayWrite }, signal))?.objection;
  }
  async function teammateIdleHooks() {
    const payload = { ...common, teammate_name: phase.agent, team_name: open.setup.workflow.name };
    return (await runHooks(open, { event: 'TeammateIdle', subject: phase.id, payload }, signal))?.objection;
  }
  return (
    missingFiles(open, phase, run, output) ??
    unsupportedVerdict(phase, output) ??
    unknownSkills(open, phase, output) ??
    unreadableList(open, output) ??
    (await strayChanges(open, phase, run)) ??
    (await taskCompletedHooks()) ??
    (await newErrors(open, phase, run, signal)) ??
    (phase.region ? (blankShare(phase, output) ?? (await teammateIdleHooks())) : undefined)
  );
}

/** The strings at a dotted path, through any arrays on the way. */
function stringsAt(value: unknown, [key, ...rest]: string[]): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => stringsAt(item, key === undefined ? [] : [key, ...rest]));
  if (key === undefined) return typeof value === 'string' ? [value] : [];
  return stringsAt(Output.safeParse(value).data?.[key], rest);
}

function missingFiles({ place }: OpenRun, phase: Phase, run: Run, output: Output): string | undefined {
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

function unsupportedVerdict(phase: Phase, output: Output): string | undefined {
  const { verdict, findings = [] } = meaningOf(output);
  if (!phase.review || verdict !== 'needs_changes' || findings.length > 0) return undefined;
  return 'needs_changes must come with findings: { file, line, message }[]. Submit again with them, or approve.';
}

function unreadableList({ place }: OpenRun, output: Output): string | undefined {
  const { task_list } = meaningOf(output);
  try {
    return void (task_list && readTaskList(place, task_list));
  } catch (error) {
    return `${messageOf(error)} Mend the list, then submit again.`;
  }
}

function unknownSkills({ setup }: OpenRun, phase: Phase, output: Output): string | undefined {
  const picked = (phase.sees.includes('skills') && meaningOf(output).skills) || [];
  const unknown = picked.filter((name) => !setup.skills.some((skill) => skill.name === name));
  return unknown.length > 0
    ? `No such skill: ${unknown.join(', ')}. Pick from those in the brief, or none.`
    : undefined;
}

/** Edits outside the scope are refused outright, so this finds what commands did. */
async function strayChanges({ ledger, snapshots }: OpenRun, phase: Phase, run: Run): Promise<string | undefined> {
  if (!phase.writes || !run.base || !scopeObjection(run, ledger.touched())) return undefined;
  const changed = await snapshots.changedPaths(run.base);
  const own = ledger.touched().filter((path) => changed.includes(path));
  const objection = scopeObjection(run, own);
  return objection && `${objection} Otherwise put them back as they were.`;
}

async function newErrors(open: OpenRun, phase: Phase, run: Run, signal: AbortSignal): Promise<string | undefined> {
  if (!open.setup.checks.some(({ kind, name }) => phase.clean.includes(kind) || phase.clean.includes(name)))
    return undefined;
  // With no baseline, an old error would hold the phase open for good. The gate still sees it.
  if (!hasBaseline(await awaitBaseline(open, signal))) return undefined;
  const evidence = await withGate(open, (gate) => gate.check({ kinds: phase.clean, epoch: run.epoch }, signal), signal);
  if (evidence.verdict !== 'failed') return undefined;
  const checks = evidence.checks
    .map((check) => ({ ...check, failures: check.failures.filter(({ age }) => age === 'new') }))
    .filter(({ failures }) => failures.length > 0);
  return `Fix these first, then finish again:\n${describeEvidence(run, { ...evidence, checks })}`;
}

/** Nobody redoes a parallel region's share of the work, so it may not hand that in blank. */
function blankShare(phase: Phase, output: Output): string | undefined {
  const owed = phase.kind === 'gate' ? [] : z.array(z.string()).catch([]).parse(phase.output?.required);
  const blank = owed.filter((field) => z.string().trim().length(0).safeParse(output[field]).success);
  if (blank.length === 0) return undefined;
  return `${phase.id} still owes ${blank.join(' and ')}. Say what you found, even if that is nothing.`;
}
