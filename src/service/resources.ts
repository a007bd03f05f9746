import { mermaid } from '../catalog/graph.ts';
import { parseUri, unknownResource } from '../engine/uris.ts';
import { redact } from '../redact.ts';
import { Refusal } from '../refusal.ts';
import { catalogFor, type Host, placeOf, stateFileNames, workflowsOf } from '../runs/host.ts';
import { openRun } from '../runs/open.ts';
import { renderStateFile } from '../runs/records.ts';
import { type Content, json, markdown, readRunResource } from '../runs/resources.ts';
import { readMemory } from '../store/memory.ts';
import { readStateFile } from '../workspace/files/state-folder.ts';
import { overflowOf } from './overflow.ts';
import { recentRuns } from './overview.ts';

const summaries = (items: { name: string; description: string }[]) =>
  json(items.map(({ name, description }) => ({ name, description })));

function oneOf<T extends { name: string }>(items: T[], kind: string, name: string): T {
  const item = items.find((candidate) => candidate.name === name);
  if (!item) throw new Refusal(`There is no ${kind} ${JSON.stringify(name)}. gatechart://${kind}s lists them.`);
  return item;
}

export async function readResource(host: Host, uri: string): Promise<Content> {
  const { mimeType, text } = await contentOf(host, uri);
  return { mimeType, text: redact(text) };
}

async function contentOf(host: Host, uri: string): Promise<Content> {
  const { path, query } = parseUri(uri);
  const [kind, name, ...rest] = path;
  const project = query.get('project') ?? undefined;
  const catalog = () => catalogFor(host, project);
  if (kind === 'runs' && name) {
    const content = await readRunResource(openRun(host, name), rest);
    if (content) return content;
  }
  if (kind === 'skills' && name) return markdown(catalog().skillFile(name, rest.join('/') || 'SKILL.md'));
  if (rest.length > 0) throw unknownResource(uri);

  if (kind === 'replies' && name) return { mimeType: 'text/plain', text: overflowOf(host, name) };
  if (kind === 'runs') return json(recentRuns(host, 100));
  if (kind === 'history' && !name) return json(readMemory(placeOf(host, project)).history);
  if (kind === 'state' && name) return markdown(stateFile(host, project, name));
  if (kind === 'skills') return summaries(catalog().skills());
  if (kind === 'agents') return name ? json(oneOf(catalog().agents(), 'agent', name)) : summaries(catalog().agents());
  if (kind !== 'workflows') throw unknownResource(uri);
  if (!name) return summaries(workflowsOf(catalog()));
  const workflow = catalog().workflow(name);
  const phases = workflow.phases.map(({ id, kind, agent, tools }) => ({ id, kind, agent, tools }));
  return json({ name, description: workflow.description, phases, chart: workflow.chart, mermaid: mermaid(workflow) });
}

/** A state file comes from the store, whatever has been done to its copy on disk. A report file comes from the project. */
function stateFile(host: Host, project: string | undefined, file: string): string {
  const place = placeOf(host, project);
  const latest = Object.entries(readMemory(place).latest).find(([name]) => name === file)?.[1];
  if (latest && host.store.ids().includes(latest)) return renderStateFile(openRun(host, latest), file);
  const text = /^[\w.-]+\.local\.md$/.test(file) ? readStateFile(place, file) : undefined;
  if (text === undefined) {
    throw new Refusal(
      `${place.root} has no state file ${JSON.stringify(file)}. Run the workflow that writes it first.`,
    );
  }
  return text;
}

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
      .filter((file) => readStateFile({ project: root, home }, file) !== undefined)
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
  ['runs/{id}/report', 'The outcome in Markdown'],
  ['runs/{id}/pull-request', 'Text for a pull request, which covers the runs that it follows too'],
  ['runs/{id}/logs/{log}', "A check's or command's whole output"],
  ['replies/{id}', 'What did not fit in a reply'],
  ['state/{file}{?project}', 'A state file, such as orchestration.local.md'],
  ['history{?project}', "The project's recent requests and summaries"],
  ['agents/{name}{?project}', "An agent's tier, tools, skills and prompt"],
  ['skills/{name}{?project}', 'A skill'],
  ['skills/{name}/{+file}', "One of a skill's reference files"],
].map(([path = '', description = '']) => ({ uriTemplate: `gatechart://${path}`, name: path, description }));
