import * as z from 'zod';
import type { Catalog } from '../catalog/catalog.ts';
import type { Workflow } from '../catalog/workflow.ts';
import { parseArguments } from '../engine/arguments.ts';
import { describeOutput } from '../engine/brief.ts';
import { outputsOf } from '../engine/facts.ts';
import { canEdit, needsSnapshots } from '../engine/permissions.ts';
import { activePhases, begin } from '../engine/router.ts';
import { Driver, newRun, note, Output, type Run, statusOf } from '../engine/run.ts';
import type { Setup } from '../engine/setup.ts';
import { runUri } from '../engine/uris.ts';
import { findChecks } from '../gates/detect.ts';
import { runOpeningHooks, userPromptSubmit } from '../hooks/opening.ts';
import { stop } from '../hooks/stop.ts';
import { limits } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import { updateMemory } from '../store/memory.ts';
import type { OpenRun } from '../tools/open-run.ts';
import { clip } from '../workspace/clip.ts';
import type { Place } from '../workspace/projects.ts';
import { openSnapshots, requireGit } from '../workspace/snapshots.ts';
import { readStateFile } from '../workspace/state-folder.ts';
import { apiIsOff } from './agent-job.ts';
import { holdTree } from './holds.ts';
import { catalogOf, type Host, placeOf } from './host.ts';
import { movesSince } from './moves.ts';
import { openRun, readRun } from './open-run.ts';
import { clearHistory } from './records.ts';
import { isReportCurrent } from './reports.ts';
import { refreshStateFile } from './state-files.ts';

export const Text = z
  .string()
  .refine(
    (text) => text.length <= limits.textBytes,
    `over ${limits.textBytes / 1024} KB; put the bulk in a file and name it`,
  );

/** What every workflow takes. */
export const StartArguments = z.object({
  task: Text.optional(),
  project: z.string().optional().describe('Folder, if several'),
  driver: Driver.optional(),
  context: Text.optional().describe('What the chat adds'),
});

export type StartRequest = z.infer<typeof StartArguments> & { workflow: string; inputs?: Output };

/** The further arguments that a workflow's chart declares. */
export function inputsOf({ chart }: Workflow) {
  const inputs = Object.entries(chart.meta?.inputs ?? {});
  return Object.fromEntries(inputs.map(([name, schema]) => [name, z.fromJSONSchema(schema).optional()]));
}

/** Starts a run and sets its first jobs going. If this is refused, nothing is left behind. */
export async function startRun(host: Host, request: StartRequest, signal: AbortSignal): Promise<OpenRun> {
  const place = placeOf(host, request.project);
  const catalog = catalogOf(place.root);
  const workflow = catalog.workflow(request.workflow);
  const driver = request.driver ?? host.settings.driver;
  if (driver === 'api' && !host.settings.api) throw new Refusal(`${apiIsOff}, or leave out driver.`);
  const task = request.task?.trim() || workflow.chart.meta?.default_task;
  if (!task) throw new Refusal(`${workflow.name} needs a task. Call it again with one.`);
  const shape = inputsOf(workflow);
  const remedy = `The inputs of ${workflow.name} are: ${Object.keys(shape).join(', ') || 'none'}.`;
  const inputs = Output.parse(
    JSON.parse(JSON.stringify(parseArguments(z.strictObject(shape), request.inputs, remedy))),
  );

  const id = host.store.reserve();
  try {
    const { report_file: report, state_file: stateFile } = workflow.chart.meta ?? {};
    if (needsSnapshots(workflow)) await requireGit();
    const snapshots = openSnapshots(place, host.store.folder(id));
    const run = newRun(
      {
        id,
        workflow: workflow.name,
        project: place.root,
        driver,
        task,
        inputs,
        read_only: !canEdit(workflow),
        report_is_current: report !== undefined && (await isReportCurrent(place, snapshots, report, { task, inputs })),
      },
      workflow.phases.map((phase) => phase.id),
    );
    begin(workflow, run);
    if (run.ending) stop(workflow, run, {});
    noteReports(place, workflow, run);
    const setup = await setUp(host, place, catalog, workflow, run, request.context);
    if (!run.read_only && setup.hooks.length > 0) await runHooks(host, place, setup, run, signal);

    const create = () => {
      run.started_at = new Date().toISOString();
      run.updated_at = run.started_at;
      const start = { at: run.started_at, event: 'start', workflow: workflow.name, task, inputs };
      host.store.create(id, setup, run, [start, ...movesSince([], run)]);
    };
    await (run.read_only ? create() : holdTree(host, run, create));
    if (inputs.clear_history) await clearHistory(place);
    if (stateFile) await updateMemory(place, ({ latest }) => Object.assign(latest, { [stateFile]: id }));
  } catch (error) {
    host.store.remove(id);
    throw error;
  }

  const open = openRun(host, id);
  await open.update(() => {});
  await refreshStateFile(host, open);
  return open;
}

async function setUp(
  host: Host,
  place: Place,
  catalog: Catalog,
  workflow: Workflow,
  run: Run,
  context?: string,
): Promise<Setup> {
  const config = catalog.config();
  const picksSkills = workflow.phases.some(({ sees }) => sees.includes('skills'));
  const instructions = catalog.instructions();
  return {
    workflow,
    config,
    hooks: run.read_only ? [] : catalog.hooks(),
    // SessionStart's built-in part.
    checks: run.read_only ? [] : await findChecks(place.root, config),
    instructions:
      instructions &&
      clip(
        instructions,
        run.driver === 'api' ? 40_000 : 7000,
        'read_files AGENTS.md, or else CLAUDE.md, for all of it',
      ),
    skills: picksSkills ? skillsToPick(catalog) : [],
    context: context ? { text: context, phases: activePhases(workflow, run).map(({ id }) => id) } : undefined,
    background: [...userPromptSubmit(place, run.task), ...earlierRun(host, run)],
  };
}

function skillsToPick(catalog: Catalog): Setup['skills'] {
  const builtIn = catalogOf()
    .skills()
    .map(({ name }) => name);
  return catalog.skills().map(({ name, description }) => ({ name, description, owned: builtIn.includes(name) }));
}

async function runHooks(host: Host, place: Place, setup: Setup, run: Run, signal: AbortSignal): Promise<void> {
  // Hooks can change files, so they do not run in a tree that another run holds.
  await holdTree(host, run, () => {});
  const { context, failures } = await runOpeningHooks(
    { id: run.id, place, setup, sandbox: host.settings.sandbox },
    run.task,
    signal,
  );
  setup.background.push(...context);
  note(run, ...failures);
}

function noteReports(place: Place, { chart }: Workflow, run: Run): void {
  if (run.report_is_current)
    note(run, 'No file has changed since the last report, so it stands. Pass refresh to redo it.');
  for (const [input, file] of Object.entries(chart.meta?.recall ?? {})) {
    if (run.inputs[input] && readStateFile(place, file) === undefined)
      note(run, `${input} was set, but there is no .claude/${file} yet.`);
  }
}

/** What a follow-up starts from. */
function earlierRun(host: Host, { inputs: { follows }, project, driver }: Run): string[] {
  if (typeof follows !== 'string') return [];
  const earlier = readRun(host, follows);
  if (earlier.project !== project)
    throw new Refusal(`Run ${follows} was in ${earlier.project}. Pass that as project, or leave out follows.`);
  const lines = [
    `This follows an earlier run, now ${statusOf(earlier)}: ${earlier.task}`,
    ...(earlier.change?.files.length ? [`It changed: ${earlier.change.files.join(', ')}`] : []),
    ...earlier.reasons,
    ...outputsOf(earlier)
      .toReversed()
      .map(({ output }) => describeOutput(output)),
    ...host.store.setup(follows).background,
  ];
  return [clip(lines.filter(Boolean).join('\n'), driver === 'api' ? 40_000 : 6000, runUri(follows))];
}
