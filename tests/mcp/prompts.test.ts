import { readFileSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { cli, connect, environment, shop } from '../support/server.ts';

const ownChart = {
  '.gatechart/machines/explain.yaml': readFileSync('machines/ask.yaml', 'utf8').replace('id: ask', 'id: explain'),
};

test("every workflow is a prompt, the project's own too", async () => {
  const { prompts } = await (await connect(shop(ownChart))).client.listPrompts();
  const taskOf = (prompt) => prompts.find(({ name }) => name === prompt).arguments.find(({ name }) => name === 'task');
  expect(prompts.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['orchestrate', 'team_orchestrate', 'deep_dive', 'coder', 'docs', 'ask', 'explain']),
  );
  expect([taskOf('orchestrate').required, taskOf('deep_dive').required]).toEqual([true, false]);
});

test.each([
  ['orchestrate', { task: 'Fix "split"', tier: 'trivial', max_iterations: '3', follows: '' }, 'implementation'],
  ['explain', { task: 'Why do cents go missing?' }, 'answer'],
])('the call that the %s prompt asks for starts its run', async (name, args, phase_id) => {
  const server = await connect(shop(ownChart));
  const { messages } = await server.client.getPrompt({ name, arguments: args });
  const [, tool, json] = /gatechart's (\w+) tool with (.*)\.$/m.exec(messages[0].content.text);
  expect(await server.call(tool, JSON.parse(json))).toMatchObject({ workflow: name, active: [{ phase_id }] });
});

test.each([
  ['orchestrat', { task: 'Fix it' }, 'orchestrate'],
  ['orchestrate', {}, 'task'],
  ['orchestrate', { task: 'Fix it', tier: 'huge' }, 'trivial'],
])('the prompt %s with %o is refused, naming %s', async (name, args, hint) => {
  const { client } = await connect(shop());
  const refusal = { code: -32602, message: expect.stringContaining(hint) };
  await expect(client.getPrompt({ name, arguments: args })).rejects.toMatchObject(refusal);
});

test('arguments of prompts and templates complete', async () => {
  const project = shop();
  const server = await connect(project);
  const { id } = await server.start('ask');
  const complete = async (ref, name, value = '') =>
    (await server.client.complete({ ref, argument: { name, value } })).completion.values;
  const prompt = { type: 'ref/prompt', name: 'orchestrate' };
  const template = (path) => ({ type: 'ref/resource', uri: `gatechart://${path}` });

  expect(await complete(prompt, 'tier', 'tr')).toEqual(['trivial']);
  expect(await complete(prompt, 'project')).toEqual([project]);
  expect(await complete(prompt, 'task')).toEqual([]);
  await expect(complete({ ...prompt, name: 'nothing' }, 'project')).rejects.toMatchObject({ code: -32602 });
  expect(await complete(template('runs/{id}/diff'), 'id')).toEqual([id]);
  expect(await complete(template('workflows/{name}'), 'name', 'te')).toEqual(['team_orchestrate']);
  expect(await complete(template('state/{file}{?project}'), 'file', 'deep')).toEqual(['deep-dive.local.md']);
});

test('Claude Code, which splits arguments at spaces, is offered the task alone, and no word is taken for it', async () => {
  const client = new Client({ name: 'claude-code', version: '1' });
  const launch = { command: process.execPath, args: [cli, 'serve'], cwd: shop(), env: environment(folderWith()) };
  await client.connect(new StdioClientTransport(launch));
  onTestFinished(() => client.close());
  const { prompts } = await client.listPrompts();
  expect(new Set(prompts.flatMap((prompt) => prompt.arguments.map(({ name }) => name)))).toEqual(new Set(['task']));
  const { messages } = await client.getPrompt({ name: 'orchestrate', arguments: { task: 'Cents', project: 'go' } });
  expect(messages[0].content.text).toMatch(/orchestrate tool with \{\}\.\nAdd `task`: all that I typed/);
});
