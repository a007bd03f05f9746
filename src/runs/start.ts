import { dirname } from 'node:path';
import * as z from 'zod';
import type { Catalog } from '../catalog/catalog.ts';
import { Kind, meaningOf } from '../catalog/meanings.ts';
import type { Workflow } from '../catalog/workflow.ts';
import { caveatsOf } from '../checks/describe.ts';
import { surveyChecks } from '../checks/detect.ts';
import { enterChart } from '../engine/advance.ts';
import { parseArguments } from '../engine/arguments.ts';
import { describeOutput } from '../engine/brief.ts';
import { activePhases, canEdit, needsSnapshots } from '../engine/chart.ts';
import { childrenPhase } from '../engine/children.ts';
import { outputsOf } from '../engine/outputs.ts';
import { Driver, type Listed, note, Output, type Run, type Setup, statusOf } from '../engine/run.ts';
import { runUri } from '../engine/uris.ts';
import { limits } from '../limits.ts';
import { platform } from '../platform.ts';
import { redactAll } from '../redact.ts';
import { Refusal } from '../refusal.ts';
import { updateMemory } from '../store/memory.ts';
import { clip } from '../wording.ts';
import { existsIn } from '../workspace/files/paths.ts';
import type { Place } from '../workspace/files/projects.ts';
import { readStateFile } from '../workspace/files/state-folder.ts';
import { findGit } from '../workspace/history/git.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { sandboxProblem } from '../workspace/processes/sandbox.ts';
import { learnSecrets } from '../workspace/search/secrets.ts';
import { apiIsOff } from './api-agent.ts';
import { createCheckout } from './checkouts.ts';
import { holdTree } from './holds.ts';
import { beforeRun } from './hooks.ts';
import { catalogOf, type Host, placeOf } from './host.ts';
import { startJobs } from './jobs.ts';
import { type Mark, startFromBase } from './judging.ts';
import { type OpenRun, openRun, openWith, preview, readRun } from './open.ts';
import { pruneOffer } from './prune.ts';
import { clearHistory, isReportCurrent, refreshStateFile } from './records.ts';
import { assertListRuns } from './ticks.ts';

export const Text = z
  .string()
  .refine(
    (text) => text.length <= limits.textBytes,
    `over ${limits.textBytes / 1024} KB; put the bulk in a file and name it`,
  );

/** What every workflow takes. */
export const StartArguments = z.object({
  task: Text.optional(),
  project: z.string().optional(),
  driver: Driver.optional(),
  context: Text.optional(),
});

export type StartRequest = z.infer<typeof StartArguments> & {
  workflow: string;
  inputs?: Output;
  since?: Mark;
  /** For a task of a list: the id that its parent reserved, and which task it is. */
  id?: string;
  listed?: Listed;
  /** Makes a change that came from elsewhere, in a checkout, before the run begins. */
  change?(open: OpenRun, run: Run): Promise<void>;
};

/** The further arguments that a workflow takes: those that its chart declares, and `kind` and `isolate` if it edits. */
export function inputsOf(workflow: Workflow): Record<string, z.ZodType> {
  const inputs = Object.entries(workflow.chart.meta?.inputs ?? {});
  return {
    ...(canEdit(workflow) && { kind: Kind.optional() }),
    ...(workflow.phases.some(({ writes }) => writes) && { isolate: z.boolean().optional().describe('Own checkout') }),
    ...Object.fromEntries(inputs.map(([name, schema]) => [name, z.fromJSONSchema(schema).optional()])),
  };
}

function checkedInputs(workflow: Workflow, given: unknown): Output {
  const shape = inputsOf(workflow);
  const remedy = `The inputs of ${workflow.name} are: ${Object.keys(shape).join(', ') || 'none'}.`;
  // Through JSON, so that the inputs are the same now as when the store gives them back.
  return Output.parse(JSON.parse(JSON.stringify(parseArguments(z.strictObject(shape), given, remedy))));
}

/** Starts a run and sets its first jobs going. If this is refused, nothing is left behind. */
export async function startRun(host: Host, given: StartRequest, signal: AbortSignal): Promise<OpenRun> {
  const place = placeOf(host, given.project);
  const catalog = catalogOf(place.project);
  const workflow = catalog.workflow(given.workflow);
  const judging = workflow.chart.meta?.judge && !given.change && !workflow.phases.some(({ writes }) => writes);
  const driver = given.driver ?? host.settings.driver;
  if (driver === 'api' && !host.settings.api) throw new Refusal(`${apiIsOff}, or leave out driver.`);
  const [confinement] = await Promise.all([
    canEdit(workflow) ? confinementNotes(host) : [],
    learnSecrets(place, { env: judging ? {} : catalog.config().env }),
    needsSnapshots(workflow) && findGit(),
  ]);
  const request = redactAll(given);
  const task = request.task?.trim() || workflow.chart.meta?.default_task;
  if (!task) throw new Refusal(`${workflow.name} needs a task. Call it again with one.`);
  const inputs = checkedInputs(workflow, request.inputs);

  const id = given.id ?? host.store.reserve();
  try {
    const { report_file: report, state_file: stateFile } = workflow.chart.meta ?? {};
    const snapshots = openSnapshots(place, host.store.folder(id));
    const report_is_current =
      report !== undefined && (await isReportCurrent(place, snapshots, report, { task, inputs }));
    const fixed = { id, workflow: workflow.name, project: place.project, driver, task, inputs };
    const run = enterChart(
      workflow,
      { ...fixed, read_only: !canEdit(workflow), report_is_current },
      new Date().toISOString(),
    );
    run.listed = given.listed;
    const parentPhase = childrenPhase(workflow, run);
    if (parentPhase) await assertListRuns(place, parentPhase, run);
    const setUpFrom = (from: Place, definitions: Catalog) =>
      setUp(host, from, definitions, workflow, run, request.context);
    const setup = judging
      ? await startFromBase(host, place, run, given.since, setUpFrom)
      : await setUpFrom(place, catalog);
    if ((inputs.isolate === true || given.change) && !run.read_only && !run.ending)
      await isolate(host, place, run, setup);
    const open = openWith(host, run, setup);
    await given.change?.(open, run);
    note(
      run,
      ...(run.read_only ? [] : confinement),
      ...reportNotes(place, workflow, run),
      ...[pruneOffer(host) ?? []].flat(),
    );
    if (open.setup.hooks.length > 0 && !judging) {
      // Hooks can change files, so they do not run in a tree that another run holds.
      await holdTree(host, run, () => {});
      const { context, failures } = await beforeRun(open, task, signal);
      open.setup.background.push(...context);
      note(run, ...failures);
    }

    const create = () => {
      const started = preview(open, run, { type: 'started' });
      host.store.create(id, open.setup, started.run, started.effects.journal);
    };
    await (run.read_only ? create() : holdTree(host, run, create));
    if (inputs.clear_history) await clearHistory(place);
    if (stateFile && !run.checkout)
      await updateMemory(place, ({ latest }) => Object.assign(latest, { [stateFile]: id }));
  } catch (error) {
    host.store.remove(id);
    throw error;
  }

  const open = openRun(host, id);
  startJobs(open);
  await refreshStateFile(open);
  return open;
}

/** Moves a new run to a checkout of its own. */
async function isolate({ store }: Host, place: Place, run: Run, setup: Setup): Promise<void> {
  const { root, origin, env } = await createCheckout(place, store.folder(run.id), setup.config);
  Object.assign(run, { checkout: root, origin });
  setup.config = { ...setup.config, env: { ...setup.config.env, ...env } };
  setup.checks = setup.checks.map((check) => ({
    ...check,
    command: check.command.replaceAll(`${place.root}/`, `${root}/`),
  }));
  setup.background.push(
    `This run has a checkout of its own: ${root}. Pass run with every call, reads too, and edit nowhere else.`,
  );
}

/** The first reply says which promises this machine cannot keep. */
async function confinementNotes({ settings }: Host): Promise<string[]> {
  const problem = settings.sandbox ? await sandboxProblem() : 'The sandbox is off.';
  if (problem) {
    return [
      `${problem} Without it, checks and commands can reach the network, read secret files, and change files that undo does not keep: large ones, and any outside the project. Undo still covers the rest, and secrets are still blanked.`,
    ];
  }
  if (platform().sandbox !== 'seatbelt' || settings.allowNetwork) return [];
  return ['macOS has no private loopback: checks are kept only from the ports that were listening when they started.'];
}

function reportNotes(place: Place, { chart }: Workflow, run: Run): string[] {
  const missing = Object.entries(chart.meta?.recall ?? {}).filter(
    ([input, file]) => run.inputs[input] && readStateFile(place, file) === undefined,
  );
  return [
    ...(run.report_is_current
      ? ['No file has changed since the last report, so it stands. Pass refresh to redo it.']
      : []),
    ...missing.map(([input, file]) => `${input} was set, but there is no .claude/${file} yet.`),
  ];
}

/** Gathers what a run keeps from its start to its end. */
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
  const survey = run.read_only ? undefined : await surveyChecks(place.root, config);
  return {
    workflow,
    config,
    hooks: run.read_only ? [] : catalog.hooks(),
    checks: survey?.checks ?? [],
    caveats: survey ? redactAll(caveatsOf(survey)) : [],
    instructions: redactAll(catalog.instructions()),
    skills: picksSkills ? skillsToPick(catalog) : [],
    context: context ? { text: context, phases: activePhases(workflow, run).map(({ id }) => id) } : undefined,
    background: [...(run.listed ? [aboutTheList] : []), ...missingPaths(place, run.task), ...earlierRun(host, run)],
  };
}

const aboutTheList =
  'Any spec or plan lies beside the list. Other runs do its other tasks. Do not edit it: the server ticks it.';

function skillsToPick(catalog: Catalog): Setup['skills'] {
  const builtIn = catalogOf().skills();
  const isOwned = (name: string) => builtIn.some((skill) => skill.name === name);
  return catalog.skills().map(({ name, description }) => ({ name, description, owned: isOwned(name) }));
}

/** What a follow-up starts from. */
function earlierRun(host: Host, { inputs, project, driver }: Run): string[] {
  const { follows } = meaningOf(inputs);
  if (follows === undefined) return [];
  const earlier = readRun(host, follows);
  if (earlier.project !== project) {
    throw new Refusal(`Run ${follows} was in ${earlier.project}. Pass that as project, or leave out follows.`);
  }
  const outputs = outputsOf(earlier).map(({ output }) => describeOutput(output));
  const lines = [
    `This follows an earlier run, now ${statusOf(earlier)}: ${earlier.task}`,
    ...(earlier.change?.files.length ? [`It changed: ${earlier.change.files.join(', ')}`] : []),
    ...(earlier.checkout ? [`That was never merged, so your files lack it. It is in ${runUri(follows)}/diff.`] : []),
    ...earlier.reasons,
    ...outputs.toReversed(),
    ...host.store.setup(follows).background,
  ];
  return [clip(lines.filter(Boolean).join('\n'), driver === 'api' ? 40_000 : 6000, runUri(follows))];
}

/** Tells the first agent which of the paths in the request are not there, before it builds on them. */
function missingPaths(place: Place, task: string): string[] {
  const paths = new Set(task.split(/[\s`'"(),:;]+/).map((word) => word.replace(/\.$/, '')));
  const missing = [...paths]
    .filter((word) => /^[\w@-][\w.@-]*(\/[\w.@-]+)+\.[a-z]{1,5}$/.test(word))
    .slice(0, 10)
    // One in a folder that is not there either is more likely an example than a slip.
    .filter((path) => !existsIn(place, path) && existsIn(place, dirname(path)));
  return missing.length > 0 ? [`(Named in the task, but not in the project: ${missing.join(', ')})`] : [];
}
