import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { needs } from '../support/programs.ts';
import { byNpm, contentOf, rightFix, shop, wrongFix } from '../support/server.ts';
import { calling, shopWithModel } from '../support/shop-model.ts';
import { runCli, startCli } from '../support/terminal.ts';

const trivial = ['run', 'orchestrate', '--tier', 'trivial', 'Mend split'];
const editing = (edit) => (request) =>
  request.phase === 'implementation'
    ? calling('edit_file', { phase_id: request.phase, ...edit, phase_status: 'completed' })
    : undefined;
const asking = ({ phase, turn }) =>
  turn === 0 ? calling('ask_user', { phase_id: phase, question: 'Which?', options: ['Red', 'Blue'] }) : undefined;

test('a verified run exits 0, with its progress on stderr and its outcome on stdout', async () => {
  const at = await shopWithModel(undefined, shop(byNpm));
  const { code, stdout, stderr } = await runCli(['run', 'orchestrate', 'Mend split'], { ...at, ownProcess: true });
  expect(stderr).toMatch(/exploration +started[\s\S]+edit_file src\/bill.js[\s\S]+gate: passed/);
  expect(stdout).toMatch(/^verified: orchestrate \w+ · 1 file changed, \+1 -1 · review independent · \$0\.\d+/);
  expect(stdout).toContain('npm test  3 passed, 0 failed');
  expect(code).toBe(0);
  expect(contentOf(at.cwd, 'src/bill.js')).toContain(rightFix.new_text);
});

test.each([
  ['completed', 0, ['--tier', 'research'], () => undefined],
  [
    'needs_review',
    3,
    ['--tier', 'trivial'],
    editing({ path: 'test/bill.test.js', old_text: 'total, 1001', new_text: 'total, 999' }),
  ],
  ['failed', 4, ['--tier', 'trivial', '--max-iterations', '1'], editing(wrongFix)],
  ['waiting', 6, [], asking],
  [
    'blocked',
    7,
    [],
    ({ phase }) => calling('submit', { phase_id: phase, phase_status: 'blocked', output: { reason: 'No.' } }),
  ],
  ['paused', 8, [], () => ({ error: { status: 401 } })],
])('%s exits %i', async (status, exitCode, inputs, script) => {
  const at = await shopWithModel(script);
  const { code, stdout } = await runCli(['run', 'orchestrate', 'Mend split', '--json', ...inputs], at);
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: exitCode, status });
});

test('a run that could edit, and changed no code, exits 2', async () => {
  const project = shop({ 'NOTES.md': 'a', 'test/bill.test.js': '' });
  const at = await shopWithModel(editing({ path: 'NOTES.md', old_text: 'a', new_text: 'b' }), project);
  expect(await runCli(trivial, { ...at, ownProcess: true })).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/^completed/),
  });
});

test('a run that is stopped from elsewhere exits 5', async () => {
  const at = await shopWithModel(() => ({ delayMs: 600_000 }));
  const running = startCli(['run', 'ask', 'Why?'], at);
  await running.shows('started');
  await runCli(['undo', running.output.stderr.split(' ')[1]], at);
  expect(await running.ended).toMatchObject({ code: 5, stdout: expect.stringMatching(/^cancelled/) });
});

test('without a key of its own, or with bad arguments, nothing starts and nothing is spent', async () => {
  const at = await shopWithModel();
  const inherited = { ...at, env: { ANTHROPIC_API_KEY: at.api.key, ANTHROPIC_BASE_URL: at.api.url } };
  for (const [args, options, cause] of [
    [trivial, inherited, 'Set GATECHART_API_KEY, or pass --driver api'],
    [[...trivial, '--teir', 'x'], at, '[--tier VALUE] [--follows VALUE] [--use-deep-dive]'],
    [[...trivial, '--max-iterations', 'many'], at, '`max_iterations`'],
    [['run', 'ask', 'two', 'words'], at, 'Put the task in quotes'],
    [['run', 'orchestrat', 'x'], at, 'orchestrate'],
  ]) {
    expect(await runCli(args, options)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(cause) });
  }
  expect(at.api.requests).toEqual([]);
  expect(readdirSync(at.home)).toEqual([]);
});

test('the task may come from stdin, or start with a dash', async () => {
  const at = await shopWithModel();
  expect(JSON.parse((await runCli(['run', 'ask', '-', '--json'], at, 'Why\nso?')).stdout).task).toBe('Why\nso?');
  expect(JSON.parse((await runCli(['run', 'ask', '--json', '--', '--why?'], at)).stdout).task).toBe('--why?');
});

test('with no terminal, a question is answered by resume', async () => {
  const at = await shopWithModel(asking);
  const { run, next } = JSON.parse((await runCli(['run', 'ask', 'Why?', '--json'], at)).stdout);
  expect(next).toBe(`Answer with gatechart resume ${run} "ANSWER"`);
  expect(await runCli(['resume', run, 'Blue'], at)).toMatchObject({ code: 0 });
  expect(at.api.requests.at(-1).said).toContain('The user answered: Blue');
});

needs('script')('on a terminal, a question is asked there, and an option can be given by number', async () => {
  const at = await shopWithModel(asking);
  const running = startCli(['run', 'ask', 'Why?'], { ...at, tty: true });
  await running.replyTo('Answer (', '2\n');
  expect(await running.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('2) Blue') });
  expect(at.api.requests.at(-1).said).toContain('The user answered: Blue');
});

needs('script')('a prompt can be left for later, and gives way to an answer from elsewhere', async () => {
  const at = await shopWithModel(asking);
  const first = startCli(['run', 'ask', 'Why?'], { ...at, tty: true });
  await first.replyTo('Answer (', '\x04');
  expect((await first.ended).code).toBe(6);
  const run = first.output.stdout.split(' ')[1];
  const interrupted = startCli(['resume', run], { ...at, tty: true });
  await interrupted.replyTo('Answer (', '\x03');
  expect((await interrupted.ended).code).toBe(130);
  const last = startCli(['resume', run], { ...at, tty: true });
  await last.shows('Answer (');
  await runCli(['resume', run, 'Red'], at);
  expect((await last.ended).code).toBe(0);
});

test('Ctrl-C leaves a run that resume finishes', async () => {
  let isStuck = true;
  const at = await shopWithModel(() => (isStuck ? { delayMs: 600_000 } : undefined));
  const running = startCli(trivial, at);
  await expect.poll(() => at.api.requests.length, { timeout: 60_000 }).toBe(1);
  running.child.kill('SIGINT');
  const { code, stderr } = await running.ended;
  const [, run] = stderr.match(/gatechart resume (\w+)/);
  expect(code).toBe(130);
  expect((await runCli(['show', run], at)).stdout).toMatch(/^paused/);
  isStuck = false;
  expect(await runCli(['resume', run], at)).toMatchObject({ code: 0, stdout: expect.stringMatching(/^verified/) });
});

test("neither a user's text nor a model's acts as an escape sequence", async () => {
  const text = 'a\x1b]0;title\x07\x9b2J\rb\u202e';
  const at = await shopWithModel(({ phase, turn }) =>
    turn === 0
      ? calling('read_files', { phase_id: phase, paths: ['package.json', text] })
      : calling('submit', { phase_id: phase, output: { summary: text } }),
  );
  const ran = await runCli(['run', 'ask', text], at);
  const run = ran.stderr.split(' ')[1];
  const commands = [['runs'], ['show', run, '--timeline'], ['run', 'ask', `--${text}`], ['show', run, '--json']];
  const outputs = [ran, ...(await Promise.all(commands.map((args) => runCli(args, at))))];
  for (const { stdout, stderr } of outputs) {
    expect(stdout + stderr).toContain(']0;title');
    expect(stdout + stderr).not.toMatch(/[^\P{C}\n]/u);
  }
  expect(JSON.parse(outputs.at(-1).stdout).summary).toBe(text);
});
