import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describeProblem } from '../catalog/problems.ts';
import { leftOutLines } from '../checks/describe.ts';
import { surveyChecks } from '../checks/detect.ts';
import { dropDeadJobs } from '../engine/jobs.ts';
import { statusOf } from '../engine/run.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { catalogOf, type Host, isAllowed, placeOf } from '../runs/host.ts';
import { pruneOffer } from '../runs/prune.ts';
import { readMemory, updateMemory } from '../store/memory.ts';
import { isAlive } from '../workspace/files/owners.ts';
import { findGit } from '../workspace/history/git.ts';
import { describeNetwork, noNetwork } from '../workspace/processes/network.ts';
import { sandboxProblem } from '../workspace/processes/sandbox.ts';

type Line = NonNullable<ReturnType<typeof lineFor>>;

/** The newest runs in the allowed folders. A damaged run is listed as such, and hides no other. */
export function findRuns(host: Host, most: number, matches = (_: Line) => true): Line[] {
  const runs = [];
  for (const id of host.store.ids()) {
    if (runs.length === most) break;
    const line = lineFor(host, id);
    if (line && matches(line)) runs.push(line);
  }
  return runs;
}

/** With only the start of each task. */
export const recentRuns = (host: Host, most: number) =>
  findRuns(host, most).map((line) => (line.project ? { ...line, task: line.task.slice(0, 100) } : line));

function lineFor(host: Host, id: string) {
  try {
    const run = host.foreign.has(id) ? undefined : host.store.find(id);
    if (run && !isAllowed(host, run)) host.foreign.add(id);
    if (!run || host.foreign.has(id)) return undefined;
    dropDeadJobs(run, isAlive);
    const { workflow, task, project, updated_at } = run;
    return { run: id, workflow, status: statusOf(run), task, project, updated_at };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { run: id, status: 'damaged', task: error.message };
  }
}

async function describeProject(host: Host, folder: string, stepsShown: number) {
  const catalog = catalogOf(folder);
  const hasDefinitions = ['.gatechart', '.claude/agents', '.claude/skills'].some((name) =>
    existsSync(join(folder, name)),
  );
  const found = hasDefinitions ? catalog.problems() : [];
  const problems = found.filter(({ isNote }) => !isNote).map(describeProblem);
  const noted = found.filter(({ isNote }) => isNote).map(describeProblem);
  const notes = noted.length > 0 ? noted : undefined;
  try {
    const { checks, leftOut, mismatches, ...survey } = await surveyChecks(placeOf(host, folder).root, catalog.config());
    problems.push(...survey.problems);
    if (!checks.some(({ kind }) => kind === 'test')) {
      problems.push(
        'No test command was found, so no change here can end verified. Set checks.test in .gatechart/config.json, or name a project inside this folder.',
      );
    }
    return {
      project: folder,
      checks: checks.map(({ name, command, cwd, source, doubt }) => ({ name, command, cwd, source, doubt })),
      not_run: leftOut.length > 0 ? leftOutLines(leftOut, stepsShown) : undefined,
      problems,
      notes: mismatches.length > 0 ? [...noted, ...mismatches] : notes,
    };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { project: folder, checks: [], problems: problems.length > 0 ? problems : [error.message], notes };
  }
}

/** What `status` says without a run: the projects and their checks, set-up problems, and recent runs. */
export async function overview(host: Host, stepsShown = 2) {
  const { folders, sandbox, driver } = host.settings;
  const [projects, git, confinement] = await Promise.all([
    Promise.all(folders.map((folder) => describeProject(host, folder, stepsShown))),
    findGit().then(() => undefined, messageOf),
    sandbox ? sandboxProblem() : undefined,
  ]);
  const noFolders = folders.length === 0 ? 'No folder is allowed. Start the server with --project DIR.' : undefined;
  return {
    projects,
    driver,
    problems: [noFolders, git, confinement].flatMap((problem) => problem ?? []),
    runs: recentRuns(host, 10),
    prune_offer: pruneOffer(host),
    next: 'Start a workflow such as orchestrate {task}, or continue one with resume {run}.',
  };
}

/** What a person has let the project's checks reach, and what they have declined, in words. */
export function grantsOf(host: Host) {
  const { granted, declined } = readMemory(placeOf(host, undefined));
  return { granted: describeNetwork(granted), declined: describeNetwork(declined) };
}

/** This grants nothing: the next run whose checks need the network asks again. */
export function forgetGrants(host: Host): Promise<void> {
  return updateMemory(placeOf(host, undefined), (memory) =>
    Object.assign(memory, { granted: noNetwork, declined: noNetwork }),
  );
}
