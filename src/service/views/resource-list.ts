import { readStateFile } from '../../workspace/files/state-folder.ts';
import { catalogFor, stateFileNames, workflowsOf } from '../catalogs.ts';
import type { Host } from '../host.ts';
import { recentRuns } from './overview.ts';

interface ResourceListing {
  uri: string;
  name: string;
  description?: string;
  mimeType: string;
}

/** Concrete resources, recent runs and existing state files among them, since some clients ignore templates. */
export function listResources(host: Host): ResourceListing[] {
  const { folders, home } = host.settings;
  const catalog = catalogFor(host);
  const workflows = workflowsOf(catalog);
  const runs = recentRuns(host, 20);
  const entry = (path: string, description: string, mimeType = 'application/json') => ({
    uri: `gatechart://${path}`,
    name: path,
    description,
    mimeType,
  });
  const named = (kind: string, items: { name: string; description: string }[], mimeType?: string) =>
    items.map(({ name, description }) => entry(`${kind}/${encodeURIComponent(name)}`, description, mimeType));
  function stateFilesIn(root: string) {
    const query = folders.length === 1 && root === folders[0] ? '' : `?project=${encodeURIComponent(root)}`;
    return stateFileNames(workflows)
      .filter((file) => readStateFile({ root, home }, file) !== undefined)
      .map((file) => entry(`state/${file}${query}`, root, 'text/markdown'));
  }
  const projects = new Set([...folders, ...runs.flatMap(({ project }) => project ?? [])]);
  return [
    entry('workflows', 'Every workflow that can be run'),
    entry('runs', 'Recent runs'),
    ...runs.map(({ run, status, task }) => entry(`runs/${run}`, `${status}: ${task}`)),
    ...[...projects].flatMap(stateFilesIn),
    ...named('workflows', workflows),
    ...named('agents', catalog.agents()),
    ...named('skills', catalog.skills(), 'text/markdown'),
  ];
}

export const resourceTemplates = [
  ['workflows/{name}', "A workflow's chart, phases and Mermaid diagram"],
  ['runs/{id}', 'The run view and its state: request, harness, outputs, history and scratch messages, metadata'],
  ['runs/{id}/journal', 'Every call, output and change of phase'],
  ['runs/{id}/diff', 'What changed, by any hand'],
  ['runs/{id}/evidence', 'Commands, exit codes, counts, times and the tree, and whether it has moved on since'],
  ['runs/{id}/report', 'The outcome in Markdown, for a pull request'],
  ['runs/{id}/logs/{log}', "A check's or command's whole output"],
  ['state/{file}{?project}', 'A state file, such as orchestration.local.md'],
  ['history{?project}', "The project's recent requests and summaries"],
  ['agents/{name}{?project}', "An agent's tier, tools, skills and prompt"],
  ['skills/{name}{?project}', 'A skill'],
  ['skills/{name}/{+file}', "One of a skill's reference files"],
].map(([path = '', description = '']) => ({ uriTemplate: `gatechart://${path}`, name: path, description }));
