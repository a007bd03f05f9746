import { expect, test } from 'vitest';
import { guardsTheWeb } from '../../src/catalog/hooks.ts';
import { catalogWith } from './project.ts';

const hooksOf = (file) => catalogWith({ '.gatechart/hooks.json': JSON.stringify(file, null, 1) }).hooks();
const hook = { type: 'command', command: 'x' };

test("hooks in Claude Code's shape become one list", () => {
  const PreToolUse = [
    { matcher: 'Edit|Write', hooks: [hook, { ...hook, command: 'y', timeout: 5 }] },
    { matcher: '*', hooks: [hook] },
  ];
  expect(hooksOf({ hooks: { PreToolUse, Stop: [{ matcher: '', hooks: [hook] }] } })).toStrictEqual([
    { event: 'PreToolUse', matcher: 'Edit|Write', command: 'x', timeout: 600 },
    { event: 'PreToolUse', matcher: 'Edit|Write', command: 'y', timeout: 5 },
    { event: 'PreToolUse', command: 'x', timeout: 600 },
    { event: 'Stop', command: 'x', timeout: 600 },
  ]);
  expect(catalogWith().hooks()).toEqual([]);
});

test("Claude Code's other keys load", () => {
  const keys = { if: 'Bash(git *)', args: ['a'], once: true, shell: 'bash', async: false, statusMessage: 'Checking' };
  expect(hooksOf({ hooks: { PreToolUse: [{ hooks: [{ ...hook, ...keys }] }] } })).toStrictEqual([
    { event: 'PreToolUse', if: 'Bash(git *)', command: 'x', args: ['a'], timeout: 600 },
  ]);
});

test('only a guard that names a web tool keeps agents from the web', () => {
  const guards = [{ matcher: 'Bash|WebFetch' }, { matcher: '^Web' }, { if: 'WebFetch(domain:a.com)' }];
  const others = [{}, { matcher: '.*' }, { matcher: 'Bash' }, { matcher: 'WebFetch', event: 'PostToolUse' }];
  expect([...guards, ...others].filter((each) => guardsTheWeb({ event: 'PreToolUse', ...each }))).toEqual(guards);
});

test.each([
  [{ hooks: { preToolUse: [] } }, '3: Unknown key "preToolUse". Did you mean "PreToolUse"?'],
  [{ Stop: [] }, '2: "Stop" is not allowed. Events go inside a top-level "hooks".'],
  [{ hooks: { Stop: [{ command: 'x' }] } }, '5: "command" is not allowed. It goes in a list'],
  [{ hooks: { Stop: [{ matcher: '*.ts', hooks: [] }] } }, '5: "matcher": This is not a regular expression.'],
  [{ hooks: { Stop: [{ hooks: [{ ...hook, type: 'prompt' }] }] } }, '7: Unknown type "prompt". Use one of: command.'],
  [{ hooks: { Stop: [{ hooks: [{ ...hook, async: true }] }] } }, '9: "async": Hooks cannot run in the background'],
  [{ hooks: { Stop: [{ hooks: [{ ...hook, shell: 'powershell' }] }] } }, '9: Unknown shell "powershell"'],
  [{ hooks: { Stop: [{ hooks: [{ ...hook, if: 'Bash' }] }] } }, '4: An item of "Stop": Stop has no tool for "if"'],
  [{ hooks: { PreToolUse: [{ hooks: [{ ...hook, if: 'git *' }] }] } }, '9: "if": Write one rule'],
  [{ hooks: { Stop: [{ hooks: [{ command: 'node $CLAUDE_PLUGIN_ROOT/a' }] }] } }, '7: "command": CLAUDE_PLUGIN_ROOT'],
  [{ hooks: { PermissionRequest: [] } }, '3: Unknown key "PermissionRequest"'],
])('%j is refused with its line and cause', (file, cause) => {
  expect(() => hooksOf(file)).toThrow(`.gatechart/hooks.json:${cause}`);
});
