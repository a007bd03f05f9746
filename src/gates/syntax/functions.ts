// A source file as its functions, what it exports, and what of it is left at run time.
import { oncePerObject } from '../../collections.ts';
import {
  bindingsOf,
  boundNames,
  calleeOf,
  core,
  definedName,
  importsOf,
  isInlineTest,
  pathOf,
  targetsOf,
} from './names.ts';
import type { Node } from './tree.ts';

export interface Definition {
  node: Node;
  body: Node;
  /** With the names of the classes and functions round it, as in `Cart.total`. */
  name: string;
}

/** Whether a function counts by itself. A callback or closure inside another is part of that one. */
function standsAlone(node: Node): boolean {
  const { kind, parent, source } = node;
  const body = kind === 'function' ? node.child('body') : undefined;
  if (!body || node.type === 'closure_expression' || node.type === 'lambda_expression') return false;
  if (!node.above((outer) => outer.kind === 'function')) return true;
  const isDeclared = source.syntax === 'js' && parent?.kind === 'declaration' && body.kind === 'block';
  return isDeclared || (parent?.kind === 'block' && definedName(node) !== undefined);
}

function ownName(node: Node): string | undefined {
  const { parent } = node;
  const typeIn = (part: Node | undefined) => part?.all().find(({ type }) => type === 'type_identifier')?.value;
  if (node.type === 'impl_item') return typeIn(node.child('type'));
  const name = node.child('name')?.text;
  if (name) return [typeIn(node.child('receiver')), name].filter(Boolean).join('.');
  const value = parent?.type === 'expression_list' ? parent : node;
  const target = /^(value|right)$/.test(value.field ?? '') && value.parent?.child('name', 'left', 'key', 'property');
  if (target) return (target.value || pathOf(target)).replace(/^(module\.)?exports\./, '');
  const call = parent?.kind === 'arguments' ? parent.parent : undefined;
  return call ? `${calleeOf(call)} callback` : undefined;
}

/** Inline tests are left out. */
export const functionsIn = oncePerObject((root: Node): Definition[] =>
  root
    .all((node) => node.kind === 'type' || isInlineTest(node))
    .flatMap((node) => {
      const body = standsAlone(node) && node.child('body');
      if (!body) return [];
      const names = [ownName(node) ?? 'callback'];
      for (let outer = node.parent; outer; outer = outer.parent) {
        if (outer.kind === 'class' || standsAlone(outer)) names.unshift(ownName(outer) ?? '');
      }
      return [{ node, body, name: names.filter(Boolean).join('.') }];
    }),
);

/** Rust's attributes that speak only to the compiler's warnings, its optimiser or its documentation. */
const isAdvice = ({ type, text }: Node) =>
  type.endsWith('attribute_item') &&
  /^#!?\[(allow|expect|warn|deny|forbid|inline|cold|must_use|deprecated|doc)\b/.test(text);

/** Python's classes and decorators can read annotations at run time, as dataclasses and web frameworks do. */
function isErased(node: Node): boolean {
  if (node.source.syntax === 'js') {
    const isModifier = node.type === 'accessibility_modifier' || node.type === 'readonly';
    return (
      node.kind === 'type' ||
      (node.type === 'export_statement' &&
        (node.has('type') || (node.named.length === 1 && node.named[0]?.kind === 'type'))) ||
      (isModifier && node.parent?.parent?.kind !== 'parameters')
    );
  }
  if (node.source.syntax === 'rust') return /^(lifetime|visibility_modifier)$/.test(node.type) || isAdvice(node);
  if (node.kind === 'if') return /\bTYPE_CHECKING$/.test(pathOf(node.child('condition'))) && !node.child('alternative');
  if (node.kind !== 'type') return false;
  const owner = node.above(({ kind }) => kind === 'function' || kind === 'class');
  const isConfigured = (decorator: Node) => decorator.named[0]?.kind === 'call';
  return !owner || (owner.kind === 'function' && !owner.childrenOf('decorator').some(isConfigured));
}

const typed = /_parameter$|^(assignment|function_definition|public_field_definition|assignment_pattern)$/;
const cast = /^((as|satisfies|non_null)_expression|type_assertion)$/;

/** A node's form without its types, and without the nodes below it that `skip` picks. */
function runtimeForm(node: Node, skip: (node: Node) => boolean): string {
  const spell = (child: Node) => (isErased(child) || skip(child) ? '' : runtimeForm(child, skip));
  const operand = cast.test(node.type) && node.named.find(({ kind }) => kind !== 'type');
  if (operand) return runtimeForm(operand, skip);
  // Rust's `Cow<'_>` is `Cow`.
  const [base, given] = node.type === 'generic_type' ? node.named : [];
  if (base && given?.named.every(({ type }) => type === 'lifetime')) return spell(base);
  if (!typed.test(node.type) || /go|rust|java/.test(node.source.syntax)) return node.formWith(spell);
  return node.children
    .map((child) => (/^(:|\?|->)$/.test(child.type) ? '' : spell(child)))
    .filter(Boolean)
    .join(' ');
}

/** What a function does itself: the functions declared inside it answer for themselves, and who may call it is no matter. */
export const ownForm = oncePerObject((node: Node) =>
  runtimeForm(node, (inner) => standsAlone(inner) || isVisibility(inner)),
);

const isVisibility = ({ type }: Node) => /^(visibility_modifier|public|protected|private)$/.test(type);

/** A statement's own part, without the statements inside it. */
export const headForm = (node: Node) => runtimeForm(node, (inner) => inner.kind === 'block' || standsAlone(inner));

/** The nodes that run as part of a function, or of a file outside its functions. */
export const ownNodes = (node: Node) =>
  node.all((inner) => standsAlone(inner) || isErased(inner) || isInlineTest(inner));

/** `tests` is a source file in which only inline tests changed, and `manifest` includes a version number. */
export type Nature = 'comments' | 'tests' | 'types' | 'manifest' | 'code';

export function natureOf(before: Node, after: Node): Nature {
  const isSame = (form: (root: Node) => string) => form(before) === form(after);
  const withoutTests = (node: Node): string =>
    node.formWith((child) => (isInlineTest(child) ? '' : withoutTests(child)));
  if (before.form === after.form) return 'comments';
  if (isSame(withoutTests)) return 'tests';
  if (isSame((root) => fileForm(root, () => false))) return 'types';
  return isSame((root) => fileForm(root, isVersion)) ? 'manifest' : 'code';
}

/** An import that only types use is part of the types. */
function fileForm(root: Node, skip: (node: Node) => boolean): string {
  const isImport = (node: Node) =>
    node.kind === 'import' && /js|python/.test(node.source.syntax) && node.parent === root && !!importsOf(node);
  const namesIn = (nodes: Node[]) => new Set(nodes.map(({ value }) => value));
  const [used, running] = [namesIn(root.all(isImport)), namesIn(root.all((node) => isImport(node) || isErased(node)))];
  const spell = (node: Node) => {
    if (!isImport(node)) return isErased(node) ? [] : runtimeForm(node, skip);
    return (node.has('type') ? [] : (importsOf(node) ?? []))
      .filter(({ name, module }) => running.has(name) || !(used.has(name) || /^(typing|__future__)/.test(module)))
      .map((entry) => JSON.stringify(entry));
  };
  return root.children.flatMap(spell).join('\n');
}

function isVersion(node: Node): boolean {
  if (node.kind !== 'string' || !/^v?\d+\.\d+/.test(node.value) || node.above(({ kind }) => kind === 'function'))
    return false;
  const binding = node.above(({ kind }) => kind !== undefined);
  return binding !== undefined && targetsOf(binding).some((target) => /(^|\.)_*version_*$/i.test(pathOf(target)));
}

/** The names that other files can use. */
export function exportsOf(root: Node): string[] {
  const { syntax } = root.source;
  const isPublic = (node: Node, name: string) => {
    if (syntax === 'python') return !name.startsWith('_');
    if (syntax === 'go') return /^\p{Lu}/u.test(name);
    return (
      node.has('public') || node.children.some(({ type, text }) => type === 'visibility_modifier' && text === 'pub')
    );
  };
  const within = (block: Node | undefined, prefix: string): string[] =>
    (block?.children ?? []).flatMap((node) => {
      if (isInlineTest(node) || (node.kind === 'import' && syntax !== 'rust')) return [];
      const members = node.kind === 'class' ? within(node.child('body'), `${prefix}${ownName(node)}.`) : [];
      const names = node.child('receiver') ? [ownName(node) ?? ''] : boundNames(node);
      return [
        ...names.filter((name) => isPublic(node, name.replace(/.*\./, ''))).map((name) => prefix + name),
        ...members,
      ];
    });
  return syntax === 'js' ? root.children.flatMap(scriptExports) : within(root, '');
}

function scriptExports(statement: Node): string[] {
  const node = core(statement);
  const keysOf = (entries: Node | undefined) =>
    entries?.named
      .map((entry) => (entry.child('alias') ?? entry.child('key', 'name') ?? entry).value)
      .filter(Boolean) ?? [];
  if (statement.type === 'export_statement') {
    if (statement.has('default')) return ['default'];
    if (node.type === 'export_clause') return keysOf(node);
    return node === statement
      ? statement.childrenOf('type').flatMap((type) => type.child('name')?.value ?? [])
      : boundNames(node);
  }
  return bindingsOf(statement).flatMap((binding) => {
    const [path, value] = [pathOf(binding.child('left')), binding.child('right')];
    if (path === 'module.exports') return value?.type === 'object' ? keysOf(value) : ['default'];
    return /^(?:module\.)?exports\.([\w$]+)$/.exec(path)?.[1] ?? [];
  });
}
