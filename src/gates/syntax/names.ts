import { descendants, groupsOf, type Part, surface } from './outline.ts';
import { isName, isString } from './tokens.ts';

/** What an import binds: each local name, or `*`, and where it comes from. */
type Imports = { name: string; from: string }[];

/** Undefined unless the part imports names. */
export function importsOf(part: Part): Imports | undefined {
  const { text } = part;
  const script =
    /^import (?:type )?(.+) from "(?:node:)?([^"]+)"/.exec(text) ??
    /^(?:const|let|var) ([^=]+) = (?:require|await import) \( "(?:node:)?([^"]+)" \)((?: \. \w+)*)$/.exec(text);
  if (script)
    return aliased(
      script[1] ?? '',
      `${script[2]?.replace(/\.[cm]?[jt]sx?$/, '').replace(/\/(index)?$/, '')}${script[3] ?? ''}`,
    );
  const python = /^from (.+?) import (.+)$/.exec(text);
  if (python) return aliased(python[2] ?? '', python[1] ?? '');
  if (/^import (\(|\S+ "|"[^"]+"$)/.test(text)) return goImports(text);
  if (/^(pub )?use |^import \w/.test(text)) return pathImports(part, '');
  return undefined;
}

function aliased(names: string, from: string): Imports {
  return names.split(',').flatMap((entry) => {
    const words = entry.split(' ').filter((word) => word === '*' || (isName(word) && !/^(as|type)$/.test(word)));
    const [original, name] = [words[0], words.at(-1)];
    const renamed = original !== name && original !== '*';
    return name ? [{ name, from: (renamed ? `${from}.${original}` : from).replaceAll(' ', '') }] : [];
  });
}

function goImports(text: string): Imports {
  return [...text.slice('import'.length).matchAll(/(?:([\w.]+) )?"([^"]+)"/g)].map(([, alias, from = '']) => ({
    name: alias === '.' ? '*' : (alias ?? from.replace(/\/v\d+$/, '').replace(/.*\//, '')),
    from,
  }));
}

/** Rust's `use a::{b, c}`, and Python's and Java's `import a.b`. */
function pathImports(part: Part, prefix: string): Imports {
  const entries = surface(part)
    .filter((word) => !/^(pub|use|import|static)$/.test(word))
    .join(' ')
    .split(' , ');
  return entries.flatMap((entry) => {
    const [path = '', alias] = `${prefix}${entry}`.split(' as ').map((side) => side.replaceAll(' ', ''));
    if (path.endsWith('{'))
      return groupsOf(part).flatMap(({ parts }) => parts.flatMap((each) => pathImports(each, path.slice(0, -1))));
    const [, from = '', name = path] = /^(.*)(?:::|\.)([^:.]+)$/.exec(path.replace(/::self$/, '')) ?? [];
    return [alias ? { name: alias, from: path } : { name, from: from || name }];
  });
}

/** The name that the part defines as a function, method, class, type or macro. */
export function definedName(part: Part): string | undefined {
  const words = surface(part).join(' ');
  const keyword = /^[^=]*?(?<!\. )\b(?:function(?: \*)?|def|fn|func|class|struct|enum|mod|macro_rules !) ([\w$]+)/;
  const method =
    /^(?!(?:if|else|for|while|do|try|return|new|match|switch|go|defer|await)\b)[^=]*[\w>[] (\w+) \( (?:throws [^{]+)?\{$/;
  return (keyword.exec(words) ?? method.exec(words))?.[1];
}

const assignment = /^(:|[-+*/%&|^]|&&|\|\||\?\?)?=$/;

/** The variables that the part declares or assigns, or whose members it assigns. */
function assignedNames(part: Part): string[] {
  const words = surface(part);
  const operator = words.findIndex((word) => assignment.test(word) || word === '++' || word === '--');
  const declares = /^(var|let|delete|del)$/.test(words[0] ?? '');
  if (operator < 0 && !declares) return [];
  const target = part.nodes.slice(0, operator < 0 ? undefined : operator);
  const annotation = words.indexOf(':');
  const names = target.slice(0, annotation < 0 ? undefined : annotation).flatMap((node, index) => {
    const previous = words[index - 1] ?? '';
    if (typeof node !== 'string') {
      const isPattern = /^(const|let|var|mut|,|)$/.test(previous);
      return isPattern ? descendants(node.parts).flatMap((each) => surface(each).filter(isName)) : [];
    }
    // In `int total = 1` the first word is a type, and in `var total int` the second is.
    const isType = words[0] === 'var' ? index > 1 && previous !== ',' : isTypeBefore(words[index + 1] ?? '');
    return isName(node) && previous !== '.' && !isType ? [node] : [];
  });
  const further = /^(const|let|var)$/.test(words[0] ?? '')
    ? words.filter((_, at) => words[at - 1] === ',' && words[at + 1] === '=')
    : [];
  return [...names, ...further].filter((name) => !/^(const|let|var|mut|_|err|ok)$/.test(name));
}

function isTypeBefore(next: string): boolean {
  return isName(next) || next === '<' || next === '>';
}

export function boundNames(part: Part): string[] {
  const defined = definedName(part);
  return importsOf(part)?.map(({ name }) => name) ?? (defined ? [defined] : assignedNames(part));
}

/** Every name in the part, members and local variables included. */
export function allNames(part: Part): string[] {
  return descendants([part]).flatMap((each) => surface(each).filter(isName));
}

/** The names that the part takes from its surroundings. */
export function freeNames(part: Part): Set<string> {
  const [, ...inner] = descendants([part]);
  const declaresOnly = (each: Part) => !surface(each).includes('.') || /^(const|let|var)\b|:=/.test(each.text);
  const local = new Set([...inner.filter(declaresOnly).flatMap(boundNames), ...[part, ...inner].flatMap(parameters)]);
  const used = [part, ...inner].flatMap((each) =>
    surface(each).filter((word, index, words) => {
      const [previous, next] = [words[index - 1] ?? '', words[index + 1] ?? ''];
      const isLabel = (index === 0 && next === ':') || next === '=' || next === ':=';
      return isName(word) && !isLabel && !/^(\.|::|def|fn|func|function)$/.test(previous);
    }),
  );
  return new Set(used.filter((name) => !local.has(name)));
}

function parameters(part: Part): string[] {
  const words = surface(part);
  const isFunction = definedName(part) !== undefined || words.some((word) => /^(function|func|catch)$/.test(word));
  const loop = /^for (?:await )?(?:\( )?(.*?) (?:of|in|:=|=|:) /.exec(part.text)?.[1] ?? '';
  const declared = part.nodes.flatMap((node, index) => {
    const isArrow = words[index + 1] === '=>';
    if (typeof node === 'string') return isArrow || words[index - 1] === 'as' ? [node] : [];
    return node.open === '(' && (isArrow || isFunction) && words[0] !== '@' ? node.parts.flatMap(allNames) : [];
  });
  return [...declared, ...loop.split(' ')];
}

/** The name or title of the test or suite that the part declares, if it does. */
export function testName(part: Part): string | undefined {
  const isCall = /^(await )?(\w+ \. )?(test|it|describe|suite|context|specify|tape|Run)\b/.test(part.text);
  const title = groupsOf(part).findLast(({ open }) => open === '(')?.parts;
  const isTest = isCall && title?.some(({ text }) => /=>|\bfunc(tion)?\b/.test(text));
  const text = title?.[0]?.text;
  if (isTest && text) return isString(text) ? text.replace(/^\w*"|"$/g, '') : text;
  return definedName(part);
}

/** Whether the runner calls the part, unasked, before the tests beside it. */
export function isHook({ text }: Part): boolean {
  return /^(\w+ \. )?before(Each|All)? \(|^@ [^{]*autouse|^def (setUp|setup_)|^func init |^@ Before/.test(text);
}
