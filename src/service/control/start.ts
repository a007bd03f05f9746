import type { Workflow } from '../../catalog/workflow.ts';
import { canEdit, needsSnapshots } from '../../engine/permissions.ts';
import { begin } from '../../engine/router.ts';
import { newRun, note, type Run } from '../../engine/run.ts';
import type { Setup } from '../../engine/setup.ts';
import { runOpeningHooks } from '../../hooks/opening.ts';
import { stop } from '../../hooks/stop.ts';
import { Refusal } from '../../refusal.ts';
import { updateMemory } from '../../store/memory.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import type { Place } from '../../workspace/files/projects.ts';
import { readStateFile } from '../../workspace/files/state-folder.ts';
import { openLedger } from '../../workspace/history/ledger.ts';
import { openSnapshots, requireGit } from '../../workspace/history/snapshots.ts';
import { catalogOf } from '../catalogs.ts';
import { type Host, networkOf, placeOf } from '../host.ts';
import { apiIsOff } from '../jobs/agent-job.ts';
import { openRun } from '../open-run.ts';
import { clearHistory } from '../records/ending.ts';
import { movesSince } from '../records/moves.ts';
import { isReportCurrent } from '../records/reports.ts';
import { refreshStateFile } from '../records/state-files.ts';
import { holdTree } from './holds.ts';
import { pruneOffer } from './prune.ts';
import { setUp } from './set-up.ts';
import { checkedInputs, type StartRequest } from './start-arguments.ts';

/** Starts a run and sets its first jobs going. If this is refused, nothing is left behind. */
export async function startRun(host: Host, request: StartRequest, signal: AbortSignal): Promise<OpenRun> {
  const place = placeOf(host, request.project);
  const catalog = catalogOf(place.root);
  const workflow = catalog.workflow(request.workflow);
  const driver = request.driver ?? host.settings.driver;
  if (driver === 'api' && !host.settings.api) throw new Refusal(`${apiIsOff}, or leave out driver.`);
  const task = request.task?.trim() || workflow.chart.meta?.default_task;
  if (!task) throw new Refusal(`${workflow.name} needs a task. Call it again with one.`);
  const inputs = checkedInputs(workflow, request.inputs);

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
    const offer = pruneOffer(host);
    if (offer) note(run, offer);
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
  // Any update claims the jobs that the run needs.
  await open.update(() => {});
  await refreshStateFile(host, open);
  return open;
}

async function runHooks(host: Host, place: Place, setup: Setup, run: Run, signal: AbortSignal): Promise<void> {
  // Hooks can change files, so they do not run in a tree that another run holds.
  await holdTree(host, run, () => {});
  const ledger = openLedger(place, host.store.folder(run.id));
  const { context, failures } = await runOpeningHooks(
    { id: run.id, place, setup, ledger, sandbox: host.settings.sandbox, network: () => networkOf(host, place) },
    run.task,
    signal,
  );
  setup.background.push(...context);
  note(run, ...failures);
}

function noteReports(place: Place, { chart }: Workflow, run: Run): void {
  if (run.report_is_current) {
    note(run, 'No file has changed since the last report, so it stands. Pass refresh to redo it.');
  }
  for (const [input, file] of Object.entries(chart.meta?.recall ?? {})) {
    if (run.inputs[input] && readStateFile(place, file) === undefined) {
      note(run, `${input} was set, but there is no .claude/${file} yet.`);
    }
  }
}
