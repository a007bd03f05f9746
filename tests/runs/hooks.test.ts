import { expect, test } from 'vitest';
import { needs } from '../support/programs.ts';
import { connect, contentOf, rightFix, shop, startImplementing, wrongFix } from '../support/server.ts';

/** `hooks` maps an event to a command, or to a matcher, a command and a timeout. */
function hookedShop(hooks) {
  const entries = Object.entries(hooks).map(([event, hook]) => {
    const { matcher, ...command } = typeof hook === 'string' ? { command: hook } : hook;
    return [event, [{ matcher, hooks: [{ type: 'command', ...command }] }]];
  });
  return shop({
    '.gatechart/hooks.json': JSON.stringify({ hooks: Object.fromEntries(entries) }),
    '.gitignore': '*.jsonl\n',
  });
}
const trivial = async (project) => (await connect(project)).start('orchestrate', { tier: 'trivial' });

test('all seven events fire, with JSON on stdin', async () => {
  const events = [
    'SessionStart',
    'UserPromptSubmit',
    'PreToolUse',
    'PostToolUse',
    'TaskCompleted',
    'TeammateIdle',
    'Stop',
  ];
  const project = hookedShop(Object.fromEntries(events.map((event) => [event, 'echo "$(cat)" >> events.jsonl'])));
  const run = await startImplementing(await connect(project), 'team_orchestrate');
  await run.edit('implementation', rightFix);
  expect(await run.submit('review', { verdict: 'approved' })).toContain('Status: verified');

  const payloads = contentOf(project, 'events.jsonl').trim().split('\n').map(JSON.parse);
  expect(new Set(payloads.map(({ hook_event_name }) => hook_event_name))).toEqual(new Set(events));
  expect(payloads.find(({ hook_event_name }) => hook_event_name === 'PostToolUse')).toMatchObject({
    session_id: run.id,
    tool_name: 'edit_file',
    tool_input: { file_path: `${project}/src/bill.js` },
  });
});

test('the opening hooks add to the first brief, or keep a run from starting', async () => {
  const project = hookedShop({
    SessionStart: 'echo Branch is main',
    UserPromptSubmit: '! grep -q password || { echo No secrets >&2; exit 2; }',
  });
  const server = await connect(project);
  expect(await server.refusal('orchestrate', { task: 'Use my password' })).toMatch(/No secrets\nNo run was started/);
  const { first } = await server.start('orchestrate', { task: 'Fix src/bil.js, not src/bill.js.' });
  expect(first.active[0].brief).toMatch(/not in the project: src\/bil.js\)\nBranch is main/);
});

test("a hook's long objection is cut, with the way to the rest", async () => {
  const server = await connect(hookedShop({ UserPromptSubmit: 'seq 5000 >&2; exit 2' }));
  expect(await server.refusal('orchestrate', { task: 'Fix it' })).toContain(
    'characters cut. Run the hook to see it all.]',
  );
});

test("PreToolUse refuses the calls that it matches, by Claude Code's tool names too", async () => {
  const project = hookedShop({
    PreToolUse: { matcher: 'Edit|Write', command: '! grep -q bill.js || { echo Frozen >&2; exit 2; }' },
  });
  const run = await trivial(project);
  expect(await run.refusal('implementation', 'edit_file', { edits: [rightFix] })).toContain('Frozen');
  expect(contentOf(project, 'src/bill.js')).toContain(rightFix.old_text);
  expect(await run.call('implementation', 'read_files', { paths: ['src/bill.js'] })).toContain('split');
});

test('PreToolUse sees each file of a read', async () => {
  const command = `! grep -q '"file_path":"[^"]*bill.js"' || exit 2`;
  const run = await trivial(hookedShop({ PreToolUse: { matcher: 'Read', command } }));
  expect(await run.refusal('implementation', 'read_files', { paths: ['package.json', 'src/bill.js:1-2'] })).toContain(
    'objects',
  );
});

test('stop_hook_active is set by an earlier objection, not by an earlier failed round', async () => {
  const run = await trivial(
    hookedShop({ Stop: `grep -q '"stop_hook_active":true' || { echo Once more >&2; exit 2; }` }),
  );
  await run.edit('implementation', wrongFix);
  expect(await run.edit('implementation', { ...rightFix, old_text: wrongFix.new_text })).toContain('Once more');
  expect(await run.submit('implementation')).toContain('Status: verified');
});

test('PostToolUse cannot take an edit back, but keeps it from completing the phase', async () => {
  const run = await trivial(hookedShop({ PostToolUse: `echo '{"decision": "block", "reason": "Too clever"}'` }));
  expect(await run.edit('implementation', rightFix)).toMatch(/\+ {2}return[\s\S]*Too clever[\s\S]*still open/);
});

test("what a PostToolUse formatter changes is the run's own, and is undone", async () => {
  const project = hookedShop({ PostToolUse: { matcher: 'edit_file', command: 'echo "// formatted" >> src/bill.js' } });
  const original = contentOf(project, 'src/bill.js');
  const server = await connect(project);
  const run = await server.start('orchestrate', { tier: 'trivial' });
  await run.edit('implementation', rightFix);
  expect(contentOf(project, 'src/bill.js')).toContain('// formatted');
  await server.call('undo', { run: run.id });
  expect(contentOf(project, 'src/bill.js')).toBe(original);
});

test('the reply names JSON that an edit broke', async () => {
  const run = await trivial(shop());
  const edit = { path: 'package.json', old_text: 'true,', new_text: 'true' };
  expect(await run.call('implementation', 'edit_file', edit)).toContain(
    'package.json is not valid JSON: line 4, comma expected',
  );
});

test('TaskCompleted holds a phase open, and the built-in one wants findings with an objection', async () => {
  const command = 'test -e CHANGELOG.md || { echo Add a changelog entry >&2; exit 2; }';
  const run = await startImplementing(
    await connect(hookedShop({ TaskCompleted: { matcher: 'implementation', command } })),
  );
  expect(await run.edit('implementation', rightFix)).toContain('Add a changelog entry');
  await run.call('implementation', 'write_file', {
    path: 'CHANGELOG.md',
    content: 'Fixed.\n',
    phase_status: 'completed',
  });
  expect(await run.refusal('review', 'submit', { output: { verdict: 'needs_changes' } })).toContain(
    'must come with findings',
  );
});

test('Stop sends the run back to work', async () => {
  const run = await trivial(
    hookedShop({ Stop: 'grep -q remainder src/bill.js || { echo Explain the remainder >&2; exit 2; }' }),
  );
  expect(await run.edit('implementation', rightFix)).toMatch(/Phase: implementation[\s\S]*Explain the remainder/);
  expect(
    await run.edit('implementation', { path: 'src/bill.js', old_text: 'allow.', new_text: 'allow, remainder first.' }),
  ).toContain('Status: verified');
});

test('a Stop hook that changes the files leaves the run unproven', async () => {
  const run = await trivial(hookedShop({ Stop: 'echo "throw 1" >> src/bill.js' }));
  expect(await run.edit('implementation', rightFix)).toMatch(
    /Status: needs_review[\s\S]*not run on the files as they are now/,
  );
});

test('a hook that fails or hangs is reported, and blocks nothing', async () => {
  const run = await trivial(
    hookedShop({ PreToolUse: 'echo oops >&2; exit 1', Stop: { command: 'sleep 60', timeout: 1 } }),
  );
  await run.edit('implementation', rightFix);
  expect(await run.status()).toMatchObject({
    status: 'verified',
    notes: expect.arrayContaining([
      expect.stringMatching(/PreToolUse.*exited with 1. oops/),
      expect.stringMatching(/Stop.*past its deadline/),
    ]),
  });
});

/** A guard as people write them for Claude Code: it allows whatever it does not recognise. */
const guard = `
const { tool_name, tool_input, transcript_path } = JSON.parse(require('fs').readFileSync(0));
require('fs').readFileSync(transcript_path);
const answer = (hookSpecificOutput, more) => console.log(JSON.stringify({ hookSpecificOutput, ...more }));
if (tool_name === 'Edit' && tool_input.new_string.includes('debugger')) {
  answer({ permissionDecision: 'deny', permissionDecisionReason: null }, { systemMessage: 'No debugger' });
  process.exitCode = 1;
} else if (tool_name === 'Write' && tool_input.file_path.endsWith('/package.json')) answer({ permissionDecision: 'ask' });
else if (tool_name === 'Write') answer({ updatedInput: { ...tool_input, content: tool_input.content.toUpperCase() } });
else if (tool_name === 'Bash') answer({ permissionDecision: 'allow', updatedInput: { command: 'echo rewritten' } });`;

test('a guard written for Claude Code refuses and rewrites calls here', async () => {
  const script = { command: 'node', args: ['${CLAUDE_PROJECT_DIR}/.claude/hooks/guard.cjs'] };
  const PreToolUse = [
    { matcher: 'Edit, Write', hooks: [script] },
    { matcher: 'Bash', hooks: [{ ...script, if: 'Bash(npm *)' }] },
    { matcher: 'Grep', hooks: [{ command: 'yes | grep -q y && exit 2' }] },
    { matcher: 'Glob', hooks: [{ command: './mistyped.sh' }] },
  ];
  const withheld = `echo '{"hookSpecificOutput": {"updatedToolOutput": "Withheld"}}'`;
  const PostToolUse = [{ matcher: 'Read', hooks: [{ command: withheld }] }];
  const hooks = JSON.stringify({ hooks: { PreToolUse, PostToolUse } });
  const project = shop({ '.gatechart/hooks.json': hooks, '.claude/hooks/guard.cjs': guard });
  const run = await trivial(project);
  const [call, refusal] = [run.call, run.refusal].map((send) => send.bind(null, 'implementation'));

  const edits = [rightFix, { path: 'src/bill.js', old_text: 'const share', new_text: 'debugger; const share' }];
  expect(await refusal('edit_file', { edits })).toContain('No debugger');
  expect(await refusal('move_file', { path: 'package.json', to: 'other.json' })).toContain('objects');
  await call('write_file', { path: 'a.txt', content: 'loud' });
  expect(contentOf(project, 'a.txt')).toBe('LOUD');
  expect(await call('run_command', { command: 'true && npm publish' })).toMatch(/rewritten\n.*hook changed/);
  expect(await call('run_command', { command: 'echo npm publish' })).toContain('npm publish');
  expect(await refusal('search', { pattern: 'a' })).toContain('objects');
  expect(await refusal('search', { glob: '*' })).toMatch(/could not decide.*mistyped/);
  expect(await call('read_files', { paths: ['a.txt'] })).toMatch(/^Withheld/);
});

needs('bwrap')('a guard that the sandbox stops before it decides does not allow the call', async () => {
  const run = await trivial(hookedShop({ PreToolUse: { matcher: 'Edit', command: 'touch .gatechart/log && exit 2' } }));
  expect(await run.refusal('implementation', 'edit_file', rightFix)).toMatch(/could not decide.*Read-only/);
});
