// What code calls, imports, binds and uses. Names are read as written, and never resolved.
import { oncePerObject } from '../../collections.ts';
import type { Node } from './tree.ts';

/** What a statement or expression is, inside `export`, `await`, a cast and the like. */
export function core(node: Node): Node {
  const inner = node.kind === 'wrapper' && node.named.find(({ kind }) => kind !== 'type' && kind !== 'decorator');
  return inner ? core(inner) : node;
}

/** An expression as a dotted path, such as `process.argv.1` or `expect().toBe`. What has no name is `?`. */
export function pathOf(expression: Node | undefined): string {
  const node = expression && core(expression);
  if (!node) return '?';
  const [first, last] = [node.children[0], node.children.at(-1)];
  if (node.kind === 'call') return `${calleeOf(node)}()`;
  if (node.type === 'generic_function') return pathOf(first);
  if (node.kind === 'member') return first === last ? pathOf(first) : `${pathOf(first)}.${last?.value}`;
  if (node.kind === 'index') return `${pathOf(first)}.${last && isLiteral(last) ? last.value : '?'}`;
  return (node.kind !== 'string' && (node.value || (node.type === 'import' && 'import'))) || '?';
}

/** The path of what is called, a macro's with its `!`; or '' if this is no call. */
export function calleeOf(statement: Node): string {
  const call = core(statement);
  if (call.kind !== 'call') return '';
  const [object, callee] = [
    call.child('object'),
    pathOf(call.child('function', 'constructor', 'macro', 'name', 'type')),
  ];
  return `${object ? `${pathOf(object)}.` : ''}${callee}${call.child('macro') ? '!' : ''}`;
}

export function argumentsOf(statement: Node): Node[] {
  return core(statement).childrenOf('arguments')[0]?.named ?? [];
}

export function isLiteral({ kind, children }: Node): boolean {
  return kind === 'literal' || (kind === 'string' && children.length === 1);
}

export function stringIn(node: Node | undefined): string | undefined {
  return node?.kind === 'string' ? node.value : undefined;
}

/** The variable at the start of a path. */
export function rootOf(node: Node): string {
  return pathOf(node).split(/[.(]/, 1)[0] ?? '';
}

export function decoratorName(decorator: Node): string {
  return pathOf(decorator.all().find(({ kind }) => kind === 'name' || kind === 'member'));
}

export function isDecorated(node: Node, name: RegExp): boolean {
  return node.childrenOf('decorator').some((decorator) => name.test(decoratorName(decorator)));
}

/** A name that an import binds, or `*`. */
export interface Import {
  name: string;
  /** The module as it is written. */
  module: string;
  /** Where the name comes from, spelled one way, with its own name there if that is another. */
  from: string;
  /** In JavaScript, whether it is the default export, a named one or the whole module, in the grammar's words. */
  style?: string;
}

/** The module that a call of `require` or its like loads. */
export function moduleLoadedBy(node: Node): string | undefined {
  if (node.kind === 'index') return /\bmodules$/.test(pathOf(node.children[0])) ? stringIn(node.named[1]) : undefined;
  const loads = /(^|\.)(require|import|getBuiltinModule|__import__|import_module|modules\.get)$/;
  return node.kind === 'call' && loads.test(calleeOf(node)) ? stringIn(argumentsOf(node)[0]) : undefined;
}

/** Undefined unless the statement imports names, and does nothing else. */
export function importsOf(node: Node): Import[] | undefined {
  if (node.kind === 'declarations' && node.source.syntax === 'js') {
    const each = node.named.map(required);
    return each.includes(undefined) ? undefined : each.flatMap((imports) => imports ?? []);
  }
  if (node.kind !== 'import') return undefined;
  switch (node.source.syntax) {
    case 'js': {
      const [clause, source] = [node.named[0], node.child('source') ?? node.named[0]?.child('source')];
      return clause && source && clause !== source ? scriptImports(clause, source.value, '') : undefined;
    }
    case 'go':
      return node.named.map((spec) => {
        const [module = '', alias] = [spec.child('path')?.value, spec.child('name')?.text];
        const name = alias ?? module.replace(/\/v\d+$/, '').replace(/.*\//, '');
        return { name: name === '.' ? '*' : name, module, from: module };
      });
    case 'python': {
      const module = node.child('module_name')?.text ?? (node.has('from') ? '__future__' : undefined);
      return node.named.filter(({ field }) => field !== 'module_name').map((entry) => pythonImport(entry, module));
    }
    case 'java':
      return [pathImport(node.named.map((part) => (part.type === 'asterisk' ? '*' : pathOf(part))).join('.'))];
    case 'rust':
      return rustImports(node.child('argument'), '');
  }
}

function required(declaration: Node): Import[] | undefined {
  const [target, written] = [declaration.child('name'), declaration.child('value')];
  let value = written && core(written);
  let members = '';
  for (; value?.kind === 'member'; value = value.children[0]) members = `.${value.children.at(-1)?.value}${members}`;
  const module = value && moduleLoadedBy(core(value));
  return target && module !== undefined ? scriptImports(target, module, members) : undefined;
}

function scriptImports(clause: Node, module: string, members: string): Import[] {
  const from = module.replace(/^node:|(\/|\/index)?(\.[cm]?[jt]sx?)?$/g, '') + members;
  return namesBoundBy(clause).flatMap(({ value: name, field, parent }) => {
    if (field === 'name' && parent?.type === 'import_specifier' && parent.child('alias')) return [];
    const original = field === 'alias' ? parent?.child('name') : parent?.child('key');
    return [
      {
        name,
        module,
        style: parent?.type,
        from: original && original.value !== name ? `${from}.${original.value}` : from,
      },
    ];
  });
}

function pythonImport(entry: Node, module: string | undefined): Import {
  const alias = entry.child('alias')?.value;
  const path = entry.type === 'wildcard_import' ? '*' : (entry.child('name') ?? entry).text;
  if (module) return { name: alias ?? path, module, from: alias ? `${module}.${path}` : module };
  const [top = path] = path.split('.');
  return { name: alias ?? top, module: path, from: alias ? path : top };
}

function pathImport(path: string, alias?: string): Import {
  const [, from = path, name = path] = /^(.*)\.([^.]+)$/.exec(path.replace(/\.self$/, '')) ?? [];
  return { name: alias ?? name, module: path, from: alias ? path : from };
}

function rustImports(node: Node | undefined, prefix: string): Import[] {
  if (!node) return [];
  const path = node.child('path');
  if (node.type === 'use_list') return node.named.flatMap((each) => rustImports(each, prefix));
  if (node.type === 'scoped_use_list') return rustImports(node.child('list'), `${prefix}${pathOf(path)}.`);
  if (node.type === 'use_as_clause') return [pathImport(prefix + pathOf(path), node.child('alias')?.value)];
  if (node.type === 'use_wildcard') return [pathImport(prefix + [...node.named.map(pathOf), '*'].join('.'))];
  return [pathImport(prefix + pathOf(node))];
}

/** The name that the statement defines as a function, method, class, module or macro. */
export function definedName(statement: Node): string | undefined {
  const node = core(statement);
  return node.kind === 'function' || node.kind === 'class' ? node.child('name')?.value || undefined : undefined;
}

/** The variables in a pattern or a list of parameters, and the members and elements that it assigns. */
function namesBoundBy(pattern: Node): Node[] {
  const isPath = ({ kind }: Node) => kind === 'name' || kind === 'member' || kind === 'index';
  const isDefault = ({ field, parent }: Node) => field === 'right' || (field === 'value' && !parent?.child('key'));
  const isAside = (node: Node) =>
    node.kind === 'type' || node.field === 'type' || isDefault(node) || (node.parent && isPath(node.parent)) === true;
  return pattern.all(isAside).filter(isPath);
}

/** What this one node declares or assigns. */
export function targetsOf(node: Node): Node[] {
  if (node.kind === 'parameters' || node.type === 'as_pattern_target') return namesBoundBy(node);
  const isBinder = /^(declaration|assignment|loop|handler)$/.test(node.kind ?? '');
  if (!isBinder && !node.has('delete')) return [];
  const targets = node.named.filter(({ field }) => /^(name|left|pattern|parameter)$/.test(field ?? ''));
  const hasOneSide = targets.length === 0 && (node.kind === 'assignment' || !isBinder);
  return (hasOneSide ? node.named : targets).flatMap(namesBoundBy);
}

/** The declarations and assignments that a statement consists of. */
export function bindingsOf(statement: Node): Node[] {
  const node = core(statement);
  if (node.kind === 'declarations' || node.type === 'sequence_expression') return node.named.flatMap(bindingsOf);
  if (node.kind !== 'declaration' && node.kind !== 'assignment' && !node.has('delete')) return [];
  const value = node.child('right', 'value');
  return value?.kind === 'assignment' ? [node, ...bindingsOf(value)] : [node];
}

/** The names that a statement imports, defines or assigns, or whose members it assigns. */
export function boundNames(statement: Node): string[] {
  const defined = statement.child('receiver') ? undefined : definedName(statement);
  const assigned = () => bindingsOf(statement).flatMap(targetsOf).map(rootOf);
  return importsOf(statement)?.map(({ name }) => name) ?? (defined ? [defined] : assigned());
}

/** The names that the statement takes from its surroundings. */
export function freeNames(statement: Node): Set<string> {
  const nodes = statement.all();
  const own = new Set(bindingsOf(statement).flatMap(targetsOf));
  const targets = nodes.flatMap(targetsOf).filter((target) => target.kind === 'name' && !own.has(target));
  const local = new Set([
    ...targets.map(({ value }) => value),
    ...nodes.filter((node) => core(node) !== core(statement)).map(definedName),
  ]);
  const isLabel = (node: Node) => {
    const { field, parent } = node;
    if (parent?.kind === 'member') return parent.children[0] !== node;
    return field === 'name' && (parent?.kind !== 'call' || parent.child('object') !== undefined);
  };
  const used = nodes.filter((node) => node.kind === 'name' && !own.has(node) && !isLabel(node));
  return new Set(used.map(({ value }) => value).filter((name) => !local.has(name)));
}

/** The title of the test or suite that the statement declares by a call. */
function titleOf(statement: Node): string | undefined {
  if (!/^(\w+\.)?(test|it|describe|suite|context|specify|tape|Run)\b/.test(calleeOf(statement))) return undefined;
  const given = argumentsOf(statement);
  const [title] = given;
  if (!title || !given.some((each) => each.kind === 'function' || argumentsOf(each).some(isFunction))) return undefined;
  return stringIn(title) || (isFunction(title) ? calleeOf(statement) : title.text);
}

const isFunction = ({ kind }: Node) => kind === 'function';

/** The title or name of the test, suite or helper that the statement declares, if it does. */
export const testName = oncePerObject((statement: Node) => titleOf(statement) ?? definedName(statement));

/** Whether the runner calls the statement, unasked, before the tests beside it. */
export function isHook(statement: Node): boolean {
  return (
    /^(\w+\.)?before(Each|All)?$/.test(calleeOf(statement)) ||
    /^(setUp|setup_|init$)/.test(definedName(statement) ?? '') ||
    isDecorated(statement, /(^|\.)Before/) ||
    statement.childrenOf('decorator').some((decorator) => decorator.all().some(({ value }) => value === 'autouse'))
  );
}

/** Whether this is a test inside a source file: a Rust test module or function, or a Vitest in-source block. */
export function isInlineTest(node: Node): boolean {
  if (node.kind === 'if') return pathOf(node.child('condition')) === 'import.meta.vitest';
  if (node.source.syntax !== 'rust') return false;
  return node.childrenOf('decorator').some((attribute) => {
    const [first, ...words] = attribute.all().flatMap(({ kind, value }) => (kind === 'name' ? [value] : []));
    return first === 'cfg'
      ? words.find((word) => word !== 'all') === 'test'
      : /(^|\.)(rs)?test$/.test(decoratorName(attribute));
  });
}

export function inlineTests(root: Node): Node[] {
  return root.children.flatMap((node) => {
    const body = node.type === 'mod_item' ? node.child('body') : undefined;
    if (isInlineTest(node)) return [node];
    return body ? inlineTests(body) : [];
  });
}
