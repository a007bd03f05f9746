import { type Catalog, openCatalog } from '../catalog/catalog.ts';
import type { Vocabulary } from '../catalog/chart.ts';
import type { Workflow } from '../catalog/workflow.ts';
import { actions } from '../engine/actions.ts';
import { guards } from '../engine/guards.ts';
import { unlessRefused } from '../refusal.ts';
import { tools } from '../tools/all.ts';
import { type Host, placeOf } from './host.ts';

const paramsOf = (named: typeof guards | typeof actions) =>
  Object.fromEntries(Object.entries(named).map(([name, { params }]) => [name, params]));

const vocabulary: Vocabulary = {
  guards: paramsOf(guards),
  actions: paramsOf(actions),
  tools: Object.fromEntries(tools.map((tool) => [tool.name, tool])),
};

/** The built-in definitions, and those of the project at `root`. */
export function catalogOf(root?: string): Catalog {
  return openCatalog(root, vocabulary);
}

/** The named project's definitions; failing that the only project's, or else the built-in ones. */
export function catalogFor(host: Host, project?: string): Catalog {
  const hasProject = project || host.settings.folders.length === 1;
  return catalogOf(hasProject ? placeOf(host, project).root : undefined);
}

/** The workflows that load. `gatechart check` and `status` name the others. */
export function workflowsOf(catalog: Catalog) {
  return catalog.workflowNames().flatMap((name) => unlessRefused(() => catalog.workflow(name)) ?? []);
}

/** The state and report files that these workflows write. */
export function stateFileNames(workflows: Workflow[]): string[] {
  return [...new Set(workflows.flatMap(({ templates }) => Object.keys(templates)))];
}
