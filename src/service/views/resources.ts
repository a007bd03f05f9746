import { mermaid } from '../../catalog/graph.ts';
import { parseUri, unknownResource } from '../../engine/uris.ts';
import { Refusal } from '../../refusal.ts';
import { readMemory } from '../../store/memory.ts';
import { readStateFile } from '../../workspace/files/state-folder.ts';
import { catalogFor, workflowsOf } from '../catalogs.ts';
import { type Host, placeOf } from '../host.ts';
import { openRun } from '../open-run.ts';
import { renderStateFile } from '../records/state-files.ts';
import { type Content, json, markdown } from './content.ts';
import { recentRuns } from './overview.ts';
import { readRunResource } from './run-resources.ts';

const summaries = (items: { name: string; description: string }[]) =>
  json(items.map(({ name, description }) => ({ name, description })));

function oneOf<T extends { name: string }>(items: T[], kind: string, name: string): T {
  const item = items.find((candidate) => candidate.name === name);
  if (!item) throw new Refusal(`There is no ${kind} ${JSON.stringify(name)}. gatechart://${kind}s lists them.`);
  return item;
}

export async function readResource(host: Host, uri: string): Promise<Content> {
  const { path, query } = parseUri(uri);
  const [kind, name, ...rest] = path;
  const project = query.get('project') ?? undefined;
  const catalog = () => catalogFor(host, project);
  if (kind === 'runs' && name) {
    const content = await readRunResource(host, openRun(host, name), rest);
    if (content) return content;
  }
  if (kind === 'skills' && name) return markdown(catalog().skillFile(name, rest.join('/') || 'SKILL.md'));
  if (rest.length > 0) throw unknownResource(uri);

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
  if (latest && host.store.ids().includes(latest)) return renderStateFile(host, openRun(host, latest), file);
  const text = /^[\w.-]+\.local\.md$/.test(file) ? readStateFile(place, file) : undefined;
  if (text === undefined) {
    throw new Refusal(
      `${place.root} has no state file ${JSON.stringify(file)}. Run the workflow that writes it first.`,
    );
  }
  return text;
}
