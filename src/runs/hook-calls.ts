import { homedir } from 'node:os';
import { resolve } from 'node:path';
import picomatch from 'picomatch';
import { quote } from 'shell-quote';
import * as z from 'zod';
import { type Hook, matches, permissionRule } from '../catalog/hooks.ts';
import type { FileWrite } from '../workspace/files/edits.ts';
import { withoutLines } from '../workspace/files/lines.ts';
import type { Move } from '../workspace/files/moves.ts';
import { followLinks, posixRelative } from '../workspace/files/paths.ts';

// How a tool call looks to hooks: as it is, and as the calls that would do the same in Claude Code.

export type Input = Record<string, unknown>;

export interface ToolCall {
  tool: string;
  input: Input;
  writes?: FileWrite[];
  move?: Move;
}

/** What one hook is told of a call, or of one file's share of it. */
export interface ShownCall {
  name: string;
  input: Input;
  /** The whole call's input once a hook has changed this part of it. Missing where that has no meaning. */
  rewrite?(updated: Input, whole: Input): Input;
}

/** Each way in which hooks see a call, with those that see it so. A hook whose matcher fits both ways sees both. */
export function showToHooks(root: string, call: ToolCall, hooks: Hook[]) {
  const isBefore = hooks.some(({ event }) => event === 'PreToolUse');
  const wantsOurs = (hook: Hook) => matches(hook, call.tool, 'ours');
  const wants = (hook: Hook, shown: ShownCall) => {
    const isNamed = [shown.name, ...(formerNames[shown.name] ?? [])].some((name) => matches(hook, name, 'claude'));
    return hook.if ? (isNamed || wantsOurs(hook)) && fitsRule(hook.if, shown, root) : isNamed;
  };
  const ours = asItIs(root, call, isBefore).map((shown) => ({
    shown,
    isClaudes: false,
    hooks: hooks.filter((hook) => !hook.if && wantsOurs(hook)),
  }));
  const claudes = asInClaudeCode(call, isBefore)
    .flatMap((shown) => withAbsolutePaths(root, shown))
    .map((shown) => ({ shown, isClaudes: true, hooks: hooks.filter((hook) => wants(hook, shown)) }));
  return [...ours, ...claudes].filter((each) => each.hooks.length > 0);
}

const formerNames: Record<string, string[]> = { Edit: ['MultiEdit'], Glob: ['LS'] };

const pathsIn = (input: Input) => z.array(z.string()).catch([]).parse(input.paths);

function asItIs(root: string, { tool, input, writes, move }: ToolCall, isBefore: boolean): ShownCall[] {
  const moved = move && (isBefore ? move.files.flat() : [move.to]);
  const paths = writes?.map(({ path }) => path) ?? moved ?? pathsIn(input).map(withoutLines);
  return (paths.length > 0 ? paths : [input.path]).map((path) => ({
    name: tool,
    input: { ...input, file_path: typeof path === 'string' ? resolve(root, path) : undefined },
    rewrite: ({ file_path: _, ...updated }) => updated,
  }));
}

const claudesFields = {
  path: 'file_path',
  old_text: 'old_string',
  new_text: 'new_string',
  unsandboxed: 'dangerouslyDisableSandbox',
};

/** Our fields stay beside Claude Code's. `put` places a changed part back in the whole input. */
function translated(name: string, part: Input, put = (changed: Input, _whole: Input) => changed): ShownCall {
  const pairs = Object.entries(claudesFields).filter(([ours]) => ours in part);
  const renamed = (input: Input, names: string[][]) => ({
    ...input,
    ...Object.fromEntries(names.map(([from = '', to]) => [to, input[from]])),
  });
  const back = pairs.map((pair) => pair.toReversed());
  return { name, input: renamed(part, pairs), rewrite: (updated, whole) => put(renamed(updated, back), whole) };
}

function editsIn({ edits, ...single }: Input): Input[] {
  const listed = z.array(z.record(z.string(), z.unknown())).min(1).catch([single]).parse(edits);
  return listed.map((edit) => ({ replace_all: false, ...edit, path: edit.path ?? single.path }));
}

function readOf(spec: string, index: number): ShownCall {
  const [, first, last = first] = /:(\d+)(?:-(\d*))?$/.exec(spec) ?? [];
  const lines = first && { offset: Number(first), ...(last && { limit: Number(last) - Number(first) + 1 }) };
  return translated('Read', { path: spec.replace(/:\d+(-\d*)?$/, ''), ...lines }, ({ path, offset, limit }, whole) => {
    const start = Number(offset ?? 1);
    const range = offset || limit ? `:${start}-${limit ? start + Number(limit) - 1 : ''}` : '';
    return { paths: pathsIn(whole).with(index, `${path}${range}`) };
  });
}

function asInClaudeCode({ tool, input, writes = [], move }: ToolCall, isBefore: boolean): ShownCall[] {
  switch (tool) {
    case 'read_files':
      return pathsIn(input).map(readOf);
    case 'edit_file':
      return editsIn(input).map((edit, index) =>
        translated('Edit', edit, (changed, whole) => ({ edits: editsIn(whole).with(index, changed) })),
      );
    case 'write_file':
      return [translated('Write', input)];
    case 'run_command':
      return [translated('Bash', input)];
    case 'search':
      return input.pattern
        ? [translated('Grep', input)]
        : [translated('Glob', { pattern: input.glob ?? '**' }, ({ pattern }, whole) => ({ ...whole, glob: pattern }))];
    case 'ask_user': {
      const labels = z.array(z.string()).catch([]).parse(input.options);
      const questions = [{ question: input.question, header: '', options: labels.map((label) => ({ label })) }];
      return [{ name: 'AskUserQuestion', input: { ...input, questions } }];
    }
  }
  // Claude Code deletes and moves with Bash. A guard of files is asked too, but no formatter is sent to a file that is gone.
  const deleted = writes.flatMap(({ path, content }) => (content === null ? path : []));
  const words = move ? ['mv', move.from, move.to] : ['rm', ...deleted];
  const emptied = isBefore ? (move?.files.flat() ?? deleted).map((path) => ({ path, content: '' })) : [];
  return [
    ...(words.length > 1 ? [{ name: 'Bash', input: { command: quote(words) } }] : []),
    ...[...emptied, ...writes.filter(({ content }) => content !== null)].map(({ path, content }) => ({
      name: 'Write',
      input: { file_path: path, content: String(content) },
    })),
  ];
}

/** A guard may know a file by a link's name or by its target's, so it is shown both. */
function withAbsolutePaths(root: string, shown: ShownCall): ShownCall[] {
  if (typeof shown.input.file_path !== 'string') return [shown];
  const named = resolve(root, shown.input.file_path);
  return [...new Set([named, followLinks(named)])].map((file_path) => ({
    ...shown,
    input: { ...shown.input, file_path },
  }));
}

const fitsWildcards = (pattern: string, text: string) =>
  new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`, 's').test(text);

/** A hook's `if`. As in Claude Code, what cannot be told from the call's text fits, so that the hook decides. */
function fitsRule(rule: string, { name, input }: ShownCall, root: string): boolean {
  const [, tool = '', wanted = '*'] = permissionRule.exec(rule) ?? [];
  if (!fitsWildcards(tool, name) && !(tool === 'Edit' && name === 'Write')) return false;
  const [, field = '', value = ''] = /^(\w+)\s*:\s*(.+)$/.exec(wanted) ?? [];
  if (Object.hasOwn(input, field)) return fitsWildcards(value, String(input[field]));
  if (name === 'Bash') return fitsCommand(wanted.replace(/:\*$/, ' *'), String(input.command));
  return typeof input.file_path !== 'string' || fitsPath(wanted, input.file_path, root);
}

/** What may stand before a command's name: assignments, keywords, and programs that run their argument. */
const prelude =
  /^(?:(?:\w+=(?:"[^"]*"|'[^']*'|\S)*|[!{]|if|then|elif|else|while|until|do|command|builtin|xargs|(?:timeout|time|nice|nohup|stdbuf)(?: +[-\d]\S*)*) +)*/;

function fitsCommand(pattern: string, command: string): boolean {
  const prefix = pattern.replace(/ \*$/, '');
  if (prefix.includes(' ') && /[$`]/.test(command)) return true;
  const steps = command.replaceAll('\\\n', '').split(/[;&|()`\n]/);
  const plain = steps.map((step) =>
    step
      .trim()
      .replace(/\s+/g, ' ')
      .replace(prelude, '')
      .replace(/["'\\]/g, ''),
  );
  return [command, ...plain].some((step) => fitsWildcards(pattern, step) || fitsWildcards(prefix, step));
}

/** As in .gitignore, except that `//` is the file system's root and `~/` the home folder. */
function fitsPath(pattern: string, file: string, root: string): boolean {
  const [, anchor = '', rest = ''] = /^(\/\/|~\/|\.?\/)?(.*?)\/?$/.exec(pattern) ?? [];
  const base = { '//': resolve(root, '/'), '~/': homedir() }[anchor] ?? root;
  const glob = rest.includes('/') || ['//', '~/', '/'].includes(anchor) ? rest : `**/${rest}`;
  return picomatch([glob, `${glob}/**`], { dot: true, nocase: true })(posixRelative(base, file));
}
