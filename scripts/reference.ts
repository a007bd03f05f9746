// The generated parts of docs/. `npm run docs` rewrites them, and a test fails when they are stale.

import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { PhaseMeta } from '../src/catalog/chart.ts';
import { mermaid } from '../src/catalog/graph.ts';
import { actions, guards } from '../src/engine/guards.ts';
import { catalogOf, workflowsOf } from '../src/runs/host.ts';
import { allOperations } from '../src/service/operations.ts';
import { resourceTemplates } from '../src/service/resources.ts';
import { jsonSchemaOf } from '../src/tools/tool.ts';

const code = (text) => `\`${text}\``;
const row = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
const table = (head, rows) => [row(head), `|${'---|'.repeat(head.length)}`, ...rows.map(row)].join('\n');

const fieldsOf = ({ properties = {}, required = [] }, omitted = []) =>
  Object.keys(properties)
    .filter((name) => !omitted.includes(name))
    .map((name) => code(required.includes(name) ? name : `${name}?`))
    .join(', ');

function operations(group, omitted) {
  const rows = allOperations().filter((operation) => operation.group === group);
  return table(
    ['Tool', 'Arguments', 'Description'],
    rows.map(({ name, input, description }) => [code(name), fieldsOf(jsonSchemaOf(input), omitted), description]),
  );
}

function workflow(definition) {
  const phases = definition.phases.map(({ id, kind, agent, output }) =>
    kind === 'agent'
      ? [code(id), agent, fieldsOf(output ?? {})]
      : [code(id), kind === 'confirm' ? 'the user' : 'the server', ''],
  );
  const diagram = `\`\`\`mermaid\n${mermaid(definition).trim()}\n\`\`\``;
  const owed = table(['Phase', 'By', 'Owes'], phases);
  return [`### ${definition.name}`, definition.description, owed, diagram].join('\n\n');
}

const vocabulary = (title, named) =>
  table(
    [title, 'Params', 'Meaning'],
    Object.entries(named).map(([name, { params, description }]) => {
      const schema = jsonSchemaOf(params);
      return [code(name), schema.properties ? fieldsOf(schema) : 'field: value', description];
    }),
  );

const parts = {
  commands: () => operations('command', ['project', 'driver', 'context']),
  control: () => operations('control'),
  'agent-tools': () => operations('agent', ['run', 'phase_id', 'phase_status', 'project']),
  resources: () =>
    table(
      ['URI', 'Content'],
      resourceTemplates.map(({ uriTemplate, description }) => [code(uriTemplate), description]),
    ),
  workflows: () => workflowsOf(catalogOf()).map(workflow).join('\n\n'),
  agents: () =>
    table(
      ['Agent', 'Tier', 'Tools', 'Skills'],
      catalogOf()
        .agents()
        .map(({ name, tier, tools, web, programs, skills }) => [
          name,
          tier,
          [
            ...tools.map((tool) => (tool === 'run_command' && programs ? `${tool} (${programs.join(', ')})` : tool)),
            ...(web ? ['the web'] : []),
          ].join(', '),
          skills.join(', '),
        ]),
    ),
  'phase-keys': () =>
    table(
      ['Key', 'Meaning'],
      Object.entries(PhaseMeta.shape).map(([key, { description }]) => [code(key), description]),
    ),
  guards: () => vocabulary('Guard', guards),
  actions: () => vocabulary('Action', actions),
};

export const referencePages = ['docs/tools.md', 'docs/workflows.md', 'docs/extending.md'];

/** A page with what lies between each pair of its markers made anew. */
export function regenerated(page) {
  const marked = /(<!-- generated: (\S+) -->\n)[\s\S]*?(<!-- end -->)/g;
  return readFileSync(page, 'utf8').replace(marked, (_, start, name, end) => `${start}${parts[name]()}\n${end}`);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const page of referencePages) writeFileSync(page, regenerated(page));
}
