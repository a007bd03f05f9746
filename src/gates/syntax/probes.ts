// Probes: code put before a statement, which appends a number to a file the first time that it runs.
// They keep every line's number, need nothing installed and throw nothing.
import { platform } from '../../platform.ts';
import type { Definition } from './functions.ts';
import type { Syntax } from './languages.ts';
import { core, importsOf } from './names.ts';
import { type Node, replaced } from './tree.ts';

/** Where a probe goes: before what is at `start`, or round the expression that runs from there to `end`. */
export interface Spot {
  start: number;
  end?: number;
}

const runsStatements =
  /^(program|module|block|statement_block|constructor_body|switch_(case|default|block_statement_group)|\w+_case)$/;

/** What must stay first in its block: `'use strict'`, or Java's call of another constructor. */
const isPrologue = (node: Node) =>
  node.type === 'explicit_constructor_invocation' || (node.source.syntax === 'js' && core(node).kind === 'string');

/** Rust works these out while it compiles, or hands them to a macro that may take them for anything. */
const isCompileTime = ({ type, children }: Node) =>
  /^(const_item|static_item|const_block|macro_invocation)$/.test(type) ||
  (type === 'function_item' && children.some((child) => child.has('const')));

/** Whether this is a statement that runs in its turn, rather than a definition or a label. */
export function isStep(node: Node): boolean {
  const { parent, source } = node;
  if (!parent || !node.isNamed || !runsStatements.test(parent.type) || isPrologue(node) || importsOf(node))
    return false;
  if (/^(value|type|communication|alternative)$/.test(node.field ?? '') || parent.parent?.kind === 'class')
    return false;
  if (!parent.parent && source.syntax !== 'js' && source.syntax !== 'python') return false;
  const { kind, type } = core(node);
  const isInert = /^(directive|switch_label|hash_bang_line|label|export_clause|(inner_)?attribute_item)$/.test(type);
  return !isInert && !node.child('source') && !/^(function|class|type|import)$/.test(kind ?? '');
}

export function spotBefore(statement: Node): Spot | undefined {
  // Of two blocks under opposite `cfg` attributes, either may be the value of the block round them.
  const isConditional = [statement, ...statement.children].some((node) => node.childrenOf('decorator').length > 0);
  if (statement.source.syntax === 'rust' && (isConditional || statement.above(isCompileTime))) return undefined;
  const block = statement.childrenOf('block')[0];
  if (statement.source.syntax !== 'python' || !block) return { start: statement.start };
  // Nothing can share a line with the head of a compound statement, so the probe joins its first expression.
  if (statement.kind === 'try') return firstSpotIn(block);
  const item = statement.child('condition', 'right', 'subject') ?? statement.named[0]?.named[0]?.child('value');
  const expression = item?.type === 'as_pattern' ? item.named[0] : item;
  return expression && { start: expression.start, end: expression.end };
}

function firstSpotIn(block: Node): Spot | undefined {
  const first = block.children.find((node) => node.kind === 'import' || isStep(node));
  return first && spotBefore(first);
}

export function spotAtEntry({ node, body }: Definition): Spot | undefined {
  if (body.kind !== 'block') return { start: body.start, end: body.end };
  if (node.source.syntax === 'python') return firstSpotIn(body);
  if (isCompileTime(node) || node.above(isCompileTime)) return undefined;
  const isAhead = (child: Node) => isPrologue(child) || child.type === 'inner_attribute_item';
  return { start: body.children.findLast(isAhead)?.end ?? body.start + 1 };
}

interface Spelling {
  /** An expression. `name` is the file's own, `slot` counts its probes, and `file` is a string literal. */
  call(probe: { id: number; slot: number; name: string; file: string }): string;
  /** Put at the end of the file. */
  helper?(name: string, file: string, count: number): string;
}

const spellings: Record<Syntax, Spelling> = {
  // `Object(x)` has the type `any`, so this passes a type check as JavaScript and as TypeScript.
  js: {
    call: ({ id, name }) => `${name}(${id})`,
    helper: (name, file) => `function ${name}(id = 0) {
  if (Object(${name})[id]) return;
  Object(${name})[id] = true;
  var write = function (fs = Object()) { var fd = fs.openSync(${file}, 'a'); fs.writeSync(fd, id + '\\n'); fs.closeSync(fd); };
  try {
    var host = Object(globalThis).process;
    var fs = host.getBuiltinModule ? host.getBuiltinModule('fs') : eval('typeof require === "function" && require("fs")');
    if (fs) write(fs); else eval('import("fs")').then(write, Boolean);
  } catch (_) {}
}`,
  },
  // Tests often mock `open` and `os`, but seldom the module below them.
  python: {
    call: ({ id, file }) =>
      `(lambda s,o:${id} in s or(s.update({${id}:1}),(lambda f:(o.write(f,b'${id}\\n'),o.close(f)))(o.open(${file},o.O_WRONLY|o.O_APPEND|o.O_CREAT,420))))` +
      `(__import__('sys').__dict__.setdefault('_gatechart',{}),__import__('${platform().python.systemModule}'))and None`,
  },
  go: {
    call: ({ id, slot, name }) => `${name}(${slot}, "${id}\\n")`,
    helper: (name, file, count) => `var ${name}Seen [${count}]uint32
func ${name}(slot int, line string) {
  if !${name}Atomic.CompareAndSwapUint32(&${name}Seen[slot], 0, 1) { return }
  if f, err := ${name}Os.OpenFile(${file}, ${name}Os.O_WRONLY|${name}Os.O_APPEND|${name}Os.O_CREATE, 0644); err == nil { f.WriteString(line); f.Close() }
}`,
  },
  rust: {
    call: ({ id, file }) =>
      `{ extern crate std as gatechart; static GATECHART: gatechart::sync::Once = gatechart::sync::Once::new(); GATECHART.call_once(|| { ` +
      `let _ = gatechart::fs::OpenOptions::new().create(true).append(true).open(${file}).and_then(|mut f| gatechart::io::Write::write_all(&mut f, b"${id}\\n")); }); }`,
  },
  java: {
    call: ({ id, slot, name }) => `${name}.hit(${slot}, "${id}\\n")`,
    helper: (name, file, count) => `final class ${name} {
  private static final boolean[] seen = new boolean[${count}];
  static void hit(int slot, java.lang.String line) {
    if (seen[slot]) return;
    seen[slot] = true;
    try (java.io.OutputStream out = new java.io.FileOutputStream(${file}, true)) { out.write(line.getBytes("UTF-8")); } catch (java.io.IOException ignored) {}
  }
}`,
  },
};

/** A file that can be probed. Go's imports go at `importsAt`. */
export interface Probeable {
  syntax: Syntax;
  text: string;
  importsAt?: number;
}

export function withProbes(
  { syntax, text, importsAt }: Probeable,
  probes: (Spot & { id: number })[],
  path: string,
): string {
  const { call, helper } = spellings[syntax];
  const [name, file] = [`gatechartProbe${probes[0]?.id}`, JSON.stringify(path)];
  const insert = (at: number, code: string) => ({ start: at, end: at, text: code });
  const insertions = probes.flatMap(({ id, start, end }, slot) => {
    const probe = call({ id, slot, name, file });
    if (end === undefined) return [insert(start, `${syntax === 'js' ? ';' : ''}${probe}; `)];
    return [insert(start, syntax === 'python' ? `(${probe} or (` : `(${probe}, (`), insert(end, '))')];
  });
  if (importsAt) insertions.push(insert(importsAt, `; import ${name}Os "os"; import ${name}Atomic "sync/atomic"`));
  return `${replaced(text, insertions)}\n${helper?.(name, file, probes.length) ?? ''}\n`;
}
