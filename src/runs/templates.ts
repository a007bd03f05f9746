import Mustache from 'mustache';
import type { Phase } from '../catalog/workflow.ts';
import { mapValues } from '../collections.ts';
import { activePhases } from '../engine/chart.ts';
import { outputsOf, summaryOf } from '../engine/outputs.ts';
import { isSound, type Run, stateOf, statusOf } from '../engine/run.ts';
import { redactAll } from '../redact.ts';
import { readMemory } from '../store/memory.ts';
import type { JournalEntry } from '../store/runs.ts';
import { jsonEscape } from '../visible.ts';
import { readStateFile } from '../workspace/files/state-folder.ts';
import type { OpenRun } from './open.ts';

/** JSON is YAML, and stays on one line, so no text can end the front matter or add a key to it. */
function quote(value: unknown): string {
  return JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff<]/g, jsonEscape);
}

/** Fills in a state or report file's Mustache template. `{{x}}` gives a quoted value, and `{{{x}}}` plain text. */
export function renderTemplate(open: OpenRun, run: Run, file: string, journal: JournalEntry[]): string {
  const { workflow } = open.setup;
  const status = statusOf(run);
  const phases = workflow.phases.filter(({ kind }) => kind !== 'confirm').map((phase) => progressOf(run, phase));
  const regions = phases.filter(({ region }) => region);
  const outputs = outputsOf(run);
  const data = {
    run: run.id,
    status,
    active: !run.ending,
    current_phase: isSound(run) ? 'complete' : (activePhases(workflow, run)[0]?.id ?? status),
    iteration: run.iteration,
    max_iterations: run.max_iterations,
    started_at: run.started_at,
    updated_at: run.updated_at,
    task: run.task,
    summary: summaryOf(workflow, run),
    reasons: run.reasons,
    kind: run.kind ?? null,
    shown: run.evidence?.shown ?? null,
    inputs: run.inputs,
    outputs: Object.fromEntries(outputs.map(({ phase, output }) => [phase, output])),
    facts: Object.assign({}, run.inputs, ...outputs.map(({ output }) => output)),
    phases,
    parallel: { ...groupOf(regions), count: regions.length, phases: regions },
    recall: mapValues(workflow.chart.meta?.recall ?? {}, (report, input) => recallOf(open, run, input, report)),
    log: journal
      .filter(({ event }) => event === 'phase' || event === 'status')
      .slice(-200)
      .map(({ at, phase, status }) => ({ line: `${at} ${phase ?? 'run'}: ${status}` })),
  };
  return Mustache.render(workflow.templates[file] ?? '', redactAll(data), {}, { escape: quote });
}

function progressOf(run: Run, { id, agent, kind, region }: Phase) {
  const { status, output, at, started_at, reason } = stateOf(run, id);
  const verdict = status === 'completed' ? (kind === 'gate' ? run.evidence?.verdict : output?.verdict) : undefined;
  const isFailure =
    status === 'blocked' || ['needs_changes', 'failed', 'old_failures', 'unproven'].includes(String(verdict));
  const gate = isFailure ? 'failed' : status === 'completed' ? 'passed' : status;
  const message = reason ?? verdict ?? output?.summary ?? output?.goal;
  return {
    id,
    agent: agent ?? null,
    region,
    status: gate,
    timestamp: at ?? null,
    started_at: started_at ?? null,
    message: message ?? null,
  };
}

function groupOf(members: ReturnType<typeof progressOf>[]) {
  const has = (status: string) => members.some((member) => member.status === status);
  const status = has('in_progress') ? 'in_progress' : (['failed', 'pending', 'passed'].find(has) ?? 'skipped');
  const times = (key: 'started_at' | 'timestamp') => members.flatMap((member) => member[key] ?? []).sort();
  const isDone = status === 'passed' || status === 'failed';
  return {
    status,
    started_at: times('started_at')[0] ?? null,
    completed_at: isDone ? times('timestamp').at(-1) : null,
  };
}

function recallOf({ place }: OpenRun, run: Run, input: string, file: string) {
  const text = readStateFile(place, file);
  return {
    available: text !== undefined,
    using: text !== undefined && run.inputs[input] === true,
    scope: text?.match(/^scope: *"?(\w+)/m)?.[1] ?? null,
    generated: (text !== undefined && readMemory(place).reports[file]?.at) || null,
  };
}
