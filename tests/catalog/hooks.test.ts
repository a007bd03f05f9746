import { expect, test } from 'vitest';
import { catalogWith } from './project.ts';

const hooksOf = (file) => catalogWith({ '.gatechart/hooks.json': JSON.stringify(file, null, 1) }).hooks();
const hook = { type: 'command', command: 'x' };

test("hooks in Claude Code's shape become one list", () => {
  const PreToolUse = [
    { matcher: 'Edit|Write', hooks: [hook, { ...hook, command: 'y', timeout: 5 }] },
    { matcher: '*', hooks: [hook] },
  ];
  expect(hooksOf({ hooks: { PreToolUse, Stop: [{ matcher: '', hooks: [hook] }] } })).toStrictEqual([
    { event: 'PreToolUse', matcher: 'Edit|Write', command: 'x', timeout: 30 },
    { event: 'PreToolUse', matcher: 'Edit|Write', command: 'y', timeout: 5 },
    { event: 'PreToolUse', command: 'x', timeout: 30 },
    { event: 'Stop', command: 'x', timeout: 30 },
  ]);
  expect(catalogWith().hooks()).toEqual([]);
});

test.each([
  [{ hooks: { preToolUse: [] } }, '3: Unknown key "preToolUse". Did you mean "PreToolUse"?'],
  [{ Stop: [] }, '2: "Stop" is not allowed. Events go inside a top-level "hooks".'],
  [{ hooks: { Stop: [{ command: 'x' }] } }, '5: "command" is not allowed. It goes in a list'],
  [{ hooks: { Stop: [{ matcher: '*.ts', hooks: [] }] } }, '5: "matcher": This is not a regular expression.'],
  [{ hooks: { Stop: [{ hooks: [{ ...hook, type: 'prompt' }] }] } }, '7: Unknown type "prompt". Use one of: command.'],
])('%j is refused with its line and cause', (file, cause) => {
  expect(() => hooksOf(file)).toThrow(`.gatechart/hooks.json:${cause}`);
});
