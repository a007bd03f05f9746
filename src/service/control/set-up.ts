import type { Catalog } from '../../catalog/catalog.ts';
import type { Workflow } from '../../catalog/workflow.ts';
import { findChecks } from '../../checks/detect.ts';
import { describeOutput } from '../../engine/brief.ts';
import { outputsOf } from '../../engine/facts.ts';
import { activePhases } from '../../engine/router.ts';
import { type Run, statusOf } from '../../engine/run.ts';
import type { Setup } from '../../engine/setup.ts';
import { runUri } from '../../engine/uris.ts';
import { userPromptSubmit } from '../../hooks/opening.ts';
import { Refusal } from '../../refusal.ts';
import { clip } from '../../wording.ts';
import type { Place } from '../../workspace/files/projects.ts';
import { catalogOf } from '../catalogs.ts';
import type { Host } from '../host.ts';
import { readRun } from '../open-run.ts';

/** Gathers what a run keeps from its start to its end. */
export async function setUp(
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
  const room = run.driver === 'api' ? 40_000 : 7000;
  return {
    workflow,
    config,
    hooks: run.read_only ? [] : catalog.hooks(),
    // Finding the checks is what gatechart itself does at SessionStart.
    checks: run.read_only ? [] : await findChecks(place.root, config),
    instructions: instructions && clip(instructions, room, 'read_files AGENTS.md, or else CLAUDE.md, for all of it'),
    skills: picksSkills ? skillsToPick(catalog) : [],
    context: context ? { text: context, phases: activePhases(workflow, run).map(({ id }) => id) } : undefined,
    background: [...userPromptSubmit(place, run.task), ...earlierRun(host, run)],
  };
}

function skillsToPick(catalog: Catalog): Setup['skills'] {
  const builtIn = catalogOf().skills();
  const isOwned = (name: string) => builtIn.some((skill) => skill.name === name);
  return catalog.skills().map(({ name, description }) => ({ name, description, owned: isOwned(name) }));
}

/** What a follow-up starts from. */
function earlierRun(host: Host, { inputs: { follows }, project, driver }: Run): string[] {
  if (typeof follows !== 'string') return [];
  const earlier = readRun(host, follows);
  if (earlier.project !== project) {
    throw new Refusal(`Run ${follows} was in ${earlier.project}. Pass that as project, or leave out follows.`);
  }
  const outputs = outputsOf(earlier).map(({ output }) => describeOutput(output));
  const lines = [
    `This follows an earlier run, now ${statusOf(earlier)}: ${earlier.task}`,
    ...(earlier.change?.files.length ? [`It changed: ${earlier.change.files.join(', ')}`] : []),
    ...earlier.reasons,
    ...outputs.toReversed(),
    ...host.store.setup(follows).background,
  ];
  return [clip(lines.filter(Boolean).join('\n'), driver === 'api' ? 40_000 : 6000, runUri(follows))];
}
