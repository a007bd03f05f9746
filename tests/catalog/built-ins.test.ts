import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { schemaFiles } from '../../scripts/schemas.ts';
import { openCatalog } from '../../src/catalog/catalog.ts';
import { Workflow } from '../../src/catalog/workflow.ts';
import { shipped } from '../../src/installation.ts';
import { vocabulary } from './project.ts';

const catalog = openCatalog(undefined, vocabulary);
const agentsThat = (holds) =>
  catalog
    .agents()
    .filter(holds)
    .map(({ name }) => name);

test('everything built in passes the checks that a project must pass', () => {
  expect(catalog.problems()).toEqual([]);
  expect(catalog.workflowNames()).toHaveLength(readdirSync(shipped('machines')).length);
});

test.each(catalog.workflowNames())('%s survives being stored with a run', (name) => {
  const workflow = catalog.workflow(name);
  expect(Workflow.parse(JSON.parse(JSON.stringify(workflow)))).toStrictEqual(workflow);
});

test('each agent has only the powers of its role', () => {
  expect(agentsThat(({ tools }) => tools.includes('edit_file'))).toEqual(['coder', 'documentation', 'loid']);
  expect(agentsThat(({ tools }) => !tools.includes('run_command'))).toEqual(['ask', 'harness', 'senku']);
  expect(agentsThat(({ tier }) => tier === 'strategic')).toEqual(['ask', 'harness', 'riko', 'senku']);
  expect(agentsThat(({ web }) => web)).toEqual(['riko']);
  expect(catalog.workflow('orchestrate').agents.riko.programs).toEqual([
    'ast-grep',
    'tree-sitter',
    'git(log|show|blame)',
  ]);
});

test('each skill reaches its owner', () => {
  const owners = catalog.skills().map(({ name }) => [name, agentsThat(({ skills }) => skills.includes(name))]);
  expect(Object.fromEntries(owners)).toEqual({
    'agent-behavior-constraints': agentsThat(() => true),
    'exploration-strategy': ['riko'],
    'prompt-refinement': ['senku'],
    'task-classification': ['senku'],
    'team-decision': ['senku'],
    'verification-gates': ['alphonse'],
  });
});

test('prompts and skills stay within their share of a brief', () => {
  for (const { name, prompt } of catalog.agents())
    expect(prompt.length, name).toBeLessThanOrEqual(name === 'loid' ? 350 : 600);
  for (const { name, body } of catalog.skills()) {
    expect(body.length, name).toBeLessThanOrEqual(name === 'agent-behavior-constraints' ? 550 : 1000);
  }
});

test.each(Object.entries(schemaFiles()))('%s is current (npm run schemas writes it)', (file, content) => {
  expect(JSON.parse(readFileSync(shipped(file), 'utf8'))).toEqual(JSON.parse(content));
});
