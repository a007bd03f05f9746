import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { needs } from '../support/programs.ts';
import { startScriptedApi } from '../support/scripted-api.ts';
import { connect, contentOf, findings, plan, rightFix, shop, statuses, wrongFix } from '../support/server.ts';

const use = (name, input) => (request) => ({ calls: [{ name, input: { phase_id: request.phase, ...input } }] });
const submit = (output) => use('submit', { output });
const finishWith = (edit) => use('edit_file', { ...edit, phase_status: 'completed' });
const never = ({ signal }) => new Promise((resolve) => signal.addEventListener('abort', () => resolve({})));

const usualReplies = {
  refinement: submit({ goal: 'Shares add up', tier: 'implementation' }),
  exploration: submit(findings),
  planning: submit(plan),
  implementation: finishWith(rightFix),
  review: submit({ verdict: 'approved' }),
  verification: submit({ diagnosis: 'One diner gets the whole remainder' }),
};

/** A server on a scripted API. A phase's replies are one function, or a list used up one request at a time. */
async function withApi(replies = {}, { project = shop(), args = [], env = {}, ownProcess = false } = {}) {
  const api = await startScriptedApi((request) => {
    const reply = replies[request.phase] ?? usualReplies[request.phase] ?? replies.other;
    return (Array.isArray(reply) ? reply.shift() : reply)(request);
  });
  onTestFinished(() => api.close());
  const settings = { args, ownProcess, env: { ...api.env, ...env } };
  const server = await connect(project, settings);
  const restart = (changes = {}) => connect(project, { ...settings, home: server.home, ...changes });
  const requestsIn = (phase) => api.requests.filter((request) => request.phase === phase);
  return { api, server, project, restart, requestsIn };
}

/** Starts a run without waiting for it. */
async function startInBackground(server, workflow, args = {}) {
  server.client.callTool({ name: workflow, arguments: { task: 'Fix split', ...args } }).catch(() => {});
  await expect.poll(async () => (await server.call('status')).runs, { timeout: 30_000 }).toHaveLength(1);
  return server.attach((await server.call('status')).runs[0].run);
}

describe('one call runs a whole workflow', () => {
  test('each agent works in its own context, on its own tier, with progress and costs', async () => {
    const { api, server, requestsIn } = await withApi();
    const progress = [];
    const call = { name: 'orchestrate', arguments: { task: 'Fix split', context: 'Three diners' } };
    const { structuredContent: view } = await server.client.callTool(call, undefined, {
      onprogress: ({ message }) => progress.push(message),
    });

    expect(view).toMatchObject({ status: 'verified', driver: 'api', review: 'independent' });
    expect(progress).toEqual(expect.arrayContaining(['exploration (riko)', 'verification (running the checks)']));
    const earlierReplies = ({ messages }) => messages.filter(({ role }) => role === 'assistant').length;
    expect(
      api.requests.map(({ phase, body }) => `${phase} ${body.model.split('-')[1]} ${earlierReplies(body)}`),
    ).toEqual([
      'refinement opus 0',
      'exploration opus 0',
      'planning opus 1',
      'implementation sonnet 0',
      'review sonnet 0',
    ]);
    expect(api.requests.filter(({ brief }) => brief.includes('Three diners'))).toHaveLength(1);
    expect(api.requests.filter(({ tools }) => tools.includes('web_search'))).toEqual(requestsIn('exploration'));
    expect(requestsIn('planning')[0].brief).toContain(findings.summary);
    expect(requestsIn('implementation')[0].brief).toContain('Math.floor(cents / people)');
    expect(Object.keys(view.usage).sort()).toEqual(['lawliet', 'loid', 'riko', 'senku']);
    expect(view.usage.senku).toMatchObject({ turns: 2, dollars: expect.toSatisfy((dollars) => dollars > 0) });
  });

  test('the verifier diagnoses a failure, which it cannot overturn', async () => {
    const implementation = [finishWith(wrongFix), finishWith({ ...rightFix, old_text: wrongFix.new_text })];
    const { server, requestsIn } = await withApi({
      implementation,
      verification: submit({ diagnosis: 'All is well', verdict: 'approved' }),
    });
    expect((await server.start('team_orchestrate', { tier: 'implementation' })).first).toMatchObject({
      status: 'verified',
      iteration: 2,
    });
    expect(requestsIn('verification')).toHaveLength(1);
    expect(requestsIn('implementation')[1].brief).toMatch(/\[new\] nobody pays over[\s\S]*Diagnosis: All is well/);
  });

  test('a failed call keeps a later one in its reply from completing the phase', async () => {
    const both = (request) => ({
      calls: [...use('edit_file', { ...rightFix, old_text: 'absent' })(request).calls, ...submit({})(request).calls],
    });
    const { server, requestsIn } = await withApi({ implementation: [both, finishWith(rightFix)] });
    expect((await server.start('orchestrate', { tier: 'trivial' })).first).toMatchObject({
      status: 'verified',
      iteration: 1,
    });
    expect(requestsIn('implementation')[1].results).toMatchObject([
      { isError: true },
      { isError: true, text: expect.stringContaining('earlier call') },
    ]);
  });

  test("deep_dive's six explorers are at work at once", async () => {
    const waiting = [];
    const together = (request) =>
      new Promise((resolve) => {
        if (waiting.push(() => resolve(submit(findings)(request))) === 6) for (const release of waiting) release();
      });
    const guide = { overview: 'A shop', architecture: '-', conventions: '-', anti_patterns: '-', key_files: '-' };
    const { server, project, requestsIn } = await withApi({ other: together, synthesis: submit(guide) });
    expect((await server.call('deep_dive')).status).toBe('completed');
    expect(requestsIn('synthesis')[0].brief.match(/## From /g)).toHaveLength(6);
    expect(contentOf(project, '.claude/deep-dive.local.md')).toContain('A shop');
  });

  test.each(['coder', 'docs'])(
    "%s's domain agent gets the harness's instruction, and neither the task nor the history",
    async (workflow) => {
      const { server, requestsIn } = await withApi({
        answer: submit({ summary: 'An earlier answer' }),
        'select-skills-and-files': submit({ instruction: 'Share out the remainder', editable_files: ['src/bill.js'] }),
        'create-plan': submit(plan),
        'apply-changes': finishWith(rightFix),
        summary: submit({ summary: 'Done' }),
      });
      expect((await server.start('ask')).first.status).toBe('completed');
      expect((await server.start(workflow, { task: 'A private request' })).first.status).toBe('verified');
      expect(requestsIn('select-skills-and-files')[0].brief).toMatch(/A private request[\s\S]*An earlier answer/);
      const everything = JSON.stringify(requestsIn('summary')[0].body);
      expect(everything).toContain('Share out the remainder');
      expect(everything).not.toMatch(/A private request|An earlier answer/);
    },
  );

  test('a picture reaches the model as an image block, and is not priced by its bytes', async () => {
    const picture = Buffer.concat([Buffer.from('GIF89a'), Buffer.alloc(3_000_000)]);
    const exploration = [use('read_files', { paths: ['shot.gif'] }), submit(findings)];
    const { server, requestsIn } = await withApi({ exploration }, { project: shop({ 'shot.gif': picture }) });
    expect((await server.start('orchestrate', { tier: 'research' })).first.status).toBe('completed');
    const [, image] = requestsIn('exploration')[1].body.messages.at(-1).content[0].content;
    expect(image).toMatchObject({ type: 'image', source: { type: 'base64', media_type: 'image/gif' } });
    expect(Buffer.from(image.source.data, 'base64').equals(picture)).toBe(true);
  });

  needs('ast-grep', 'bwrap')('the explorer can run the real ast-grep', async () => {
    const exploration = [
      use('run_command', { command: "ast-grep run -p 'Math.floor($A)' -l js src" }),
      submit(findings),
    ];
    const { server, requestsIn } = await withApi({ exploration });
    await server.start('orchestrate', { tier: 'research' });
    expect(requestsIn('exploration')[1].results[0].text).toMatch(/Exit code 0[\s\S]*src\/bill.js:3/);
  });
});

describe('stopping and going on', () => {
  test("an agent's question parks the run until resume answers, and the client cannot act for it", async () => {
    const { server, requestsIn } = await withApi({
      implementation: [use('ask_user', { question: 'Who pays?' }), finishWith(rightFix)],
    });
    const run = await server.start('orchestrate', { tier: 'trivial' });
    expect(run.first).toMatchObject({ status: 'waiting', question: { message: 'Who pays?' }, active: [] });
    expect(await run.refusal('implementation', 'edit_file', rightFix)).toContain("server's own agents");
    expect((await run.resume('The first')).status).toBe('verified');
    expect(requestsIn('implementation')[1].said).toContain('The first');
  });

  test('after SIGKILL it shows paused, and resumes without paying again or repeating a command', async () => {
    const implementation = [use('run_command', { command: 'echo once >> ran.md; sleep 60' }), finishWith(rightFix)];
    const { server, project, restart, api } = await withApi(
      { implementation },
      { args: ['--no-sandbox'], ownProcess: true },
    );
    const { id } = await startInBackground(server, 'orchestrate');
    await expect.poll(() => existsSync(join(project, 'ran.md')), { timeout: 60_000 }).toBe(true);
    await server.kill();

    const run = (await restart()).attach(id);
    expect(await run.status()).toMatchObject({
      status: 'paused',
      reasons: [expect.stringContaining('implementation')],
    });
    expect((await run.resume()).status).toBe('verified');
    expect(api.requests.map(({ phase }) => phase)).toEqual([
      'refinement',
      'exploration',
      'planning',
      'implementation',
      'implementation',
      'review',
    ]);
    expect(api.requests[4].results[0].text).toMatch(/interrupted/i);
    expect(contentOf(project, 'ran.md')).toBe('once\n');
  });

  test('cancel from another process aborts the request in flight', async () => {
    const { server, restart, api } = await withApi({ refinement: never });
    const { id } = await startInBackground(server, 'orchestrate');
    await expect.poll(() => api.requests, { timeout: 30_000 }).toHaveLength(1);
    expect((await (await restart({ env: {} })).call('cancel', { run: id })).status).toBe('cancelled');
    await expect.poll(() => api.requests[0].signal.aborted, { timeout: 10_000 }).toBe(true);
  });

  test('an amendment drops the request in flight, and its agent is asked again with the new task', async () => {
    const isAmended = (request) => JSON.stringify(request.body.messages).includes('odd cents first');
    const script = { implementation: (request) => (isAmended(request) ? finishWith(rightFix) : never)(request) };
    const { server, api } = await withApi(script);
    const { id } = await startInBackground(server, 'orchestrate');
    await expect.poll(() => api.requests.at(-1)?.phase, { timeout: 30_000 }).toBe('implementation');
    expect((await server.call('resume', { run: id, amend: 'Hand out the odd cents first' })).status).toBe('verified');
    expect(api.requests.slice(-3).map((request) => [request.phase, isAmended(request)])).toEqual([
      ['implementation', false],
      ['implementation', true],
      ['review', true],
    ]);
  });

  test('cancelling a wait does not cancel the run', async () => {
    let release;
    const held = (request) =>
      new Promise((resolve) => {
        release = () => resolve(finishWith(rightFix)(request));
      });
    const { server } = await withApi({ implementation: held });
    const wait = new AbortController();
    const call = server.client.callTool({ name: 'orchestrate', arguments: { task: 'x', tier: 'trivial' } }, undefined, {
      signal: wait.signal,
    });
    await expect.poll(() => release, { timeout: 60_000 }).toBeDefined();
    wait.abort();
    await expect(call).rejects.toThrow();
    const [{ run }] = (await server.call('status')).runs;
    release();
    expect((await server.attach(run).status(40)).status).toBe('verified');
  });

  test('the spending cap pauses a run, and only a higher --max-cost lets it go on', async () => {
    const { server, restart, api } = await withApi({}, { args: ['--max-cost', '0.0001'] });
    const run = await server.start('orchestrate');
    expect(run.first).toMatchObject({ status: 'paused', reasons: [expect.stringContaining('--max-cost')] });
    expect((await run.resume()).status).toBe('paused');
    expect(api.requests).toHaveLength(0);
    expect((await (await restart({ args: [] })).attach(run.id).resume()).status).toBe('verified');
  });

  test('a wrong key pauses the run with the cause, and the right one resumes it', async () => {
    const { server, restart, api } = await withApi({}, { env: { GATECHART_API_KEY: 'sk-made-up-and-wrong' } });
    const run = await server.start('orchestrate');
    expect(run.first).toMatchObject({ status: 'paused', reasons: [expect.stringMatching(/key/)] });
    expect(statuses(run.first).refinement).toBe('in_progress');
    const fixed = await restart({ env: api.env });
    expect((await fixed.attach(run.id).resume()).status).toBe('verified');
  });
});

describe('the key', () => {
  test('reaches no command, model or file', async () => {
    const implementation = [use('run_command', { command: 'env' }), finishWith(rightFix)];
    const { server, api } = await withApi({ implementation }, { args: ['--no-sandbox'] });
    await server.start('orchestrate', { tier: 'trivial' });
    expect(api.requests[1].results[0].text).toContain('PATH=');
    const stored = readdirSync(server.home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
    expect([...stored, JSON.stringify(api.requests[1].body)].filter((text) => text.includes(api.key))).toEqual([]);
  });

  test('spends nothing when it is only inherited', async () => {
    const { restart, api } = await withApi();
    const env = { ANTHROPIC_API_KEY: api.key, ANTHROPIC_BASE_URL: api.url };
    expect((await (await restart({ env })).start('ask')).first).toMatchObject({ driver: 'client', status: 'running' });
    expect(api.requests).toEqual([]);
    expect((await (await restart({ env, args: ['--driver', 'api'] })).start('orchestrate')).first.status).toBe(
      'verified',
    );
  });
});
