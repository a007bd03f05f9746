// The rules about changes that can pass the tests without doing the work.
import { functionsIn, ownNodes } from '../syntax/functions.ts';
import { argumentsOf, calleeOf, core, inlineTests, isLiteral, testName } from '../syntax/names.ts';
import type { Node } from '../syntax/tree.ts';
import type { Calls } from './calls.ts';
import type { Edit, Objection, Texts } from './edits.ts';
import { stemOf } from './moves.ts';

/** Values that any code may single out honestly. */
const commonplace = /^([01](\.0|n|L)?|\\?\D?|true|false|null|undefined|none|nil)$/i;
const buildsValue = /^(Some|Ok|vec|List|Arrays|of|asList|String|from)$/;
/** Each is looked for in every test file, and one is enough to object. */
const mostMappings = 20;

const literalsIn = (node: Node) => node.all().flatMap((each) => (isLiteral(each) ? each.value : []));

function isConstant(node: Node): boolean {
  const isVariable = ({ kind, type, field, value }: Node) =>
    kind === 'name' && type !== 'type_identifier' && field !== 'key' && !buildsValue.test(value);
  return !node.all().some(isVariable);
}

const isArm = ({ type }: Node) =>
  /^(switch_(case|rule|block_statement_group)|expression_case|match_arm|case_clause)$/.test(type);

/** What a branch makes its function return, if it returns. */
function resultOf(branch: Node): Node | undefined {
  const taken = branch.child('consequence') ?? branch.named.at(isArm(branch) ? -1 : 0);
  const last = taken?.kind === 'block' ? taken.named.at(-1) : taken;
  const isValue = /(expression|arm)$/.test(branch.type) && last?.kind !== 'wrapper';
  const isReturned = branch.parent?.kind === 'return' || branch.field === 'body' || branch.source.syntax === 'rust';
  return last && (core(last).kind === 'return' || (isValue && isReturned)) ? last : undefined;
}

/** What a branch is taken for being equal to. */
function comparedIn(branch: Node): Node[] {
  if (isArm(branch)) return branch.named.slice(0, 1);
  return ((branch.child('condition') ?? branch.named[1])?.all() ?? []).flatMap((node) => {
    if (node.kind === 'call')
      return /equal/i.test(calleeOf(node)) ? [...argumentsOf(node), ...node.childrenOf('string')] : [];
    return (node.has('==') || node.has('===')) && !node.named.some((side) => side.has('typeof')) ? node.named : [];
  });
}

/** A large number, an address or a phrase: somebody's data rather than a keyword. */
const isParticular = (value: string) => Number(value) >= 600 || /\w@\w|\w \w+ \w/.test(value);

/** The literals that a branch asks for, and those that it then returns with nothing worked out. */
function mappingOf(branch: Node): { line: number; inputs: string[]; values: string[] } | undefined {
  const result = branch.kind === 'if' || isArm(branch) ? resultOf(branch) : undefined;
  if (!result || !isConstant(result) || literalsIn(result).length === 0) return undefined;
  const telling = (nodes: Node[]) => nodes.flatMap(literalsIn).filter((value) => !commonplace.test(value));
  const [inputs, outputs] = [telling(comparedIn(branch).filter(isConstant)), telling([result])];
  // A word, a small number or a status code that leads to yes, no or nothing is an ordinary guard.
  const isTelling = outputs.length > 0 ? inputs.length > 0 : inputs.some(isParticular);
  return isTelling ? { line: branch.line, inputs, values: [...inputs, ...outputs] } : undefined;
}

/** The innermost tests, and the rows of tables. A file's statement stands for any test that is not known as one. */
function casesIn(node: Node): Node[] {
  const inner = node.children.flatMap(casesIn);
  const isTest = (each: Node) => each.parent?.kind === 'block' && testName(each) !== undefined;
  const isCase = isTest(node) || (node.parent !== undefined && !node.parent.parent);
  return node.parent?.kind === 'list' || (isCase && !inner.some(isTest)) ? [node, ...inner] : inner;
}

/** Source gains no branch that answers one test's input with that test's expected value. */
export function specialCasedInputs({ path, role, code }: Edit, calls: Calls): Objection | undefined {
  if (!code || role !== 'source') return undefined;
  const old = new Map(functionsIn(code.before).map(({ name, node }) => [name, node]));
  const known = new Set(code.before.all().flatMap((node) => mappingOf(node)?.values.join() ?? []));
  const gained = functionsIn(code.after).flatMap(({ node, name }) => {
    const earlier = old.get(name)?.all();
    // A function that already mapped values to values is a table, and so is a switch that it had or was born with.
    if (earlier?.some(mappingOf)) return [];
    const isTable = !earlier || earlier.some(isArm);
    return ownNodes(node).flatMap((each) => (isTable && isArm(each) ? [] : (mappingOf(each) ?? [])));
  });
  const found = gained
    .filter(({ values }) => !known.has(values.join()))
    .slice(0, mostMappings)
    .find(({ values }) => {
      const hasAll = (text: string | string[]) => values.every((value) => text.includes(value));
      const suites = calls.testPaths
        .map(calls.now)
        .filter((text) => hasAll(text) || hasAll(text.replaceAll('_', '')))
        .flatMap((text) => code.parse(text).root ?? []);
      return [...inlineTests(code.after), ...suites].flatMap(casesIn).map(literalsIn).some(hasAll);
    });
  if (!found) return undefined;
  const { line, inputs } = found;
  return {
    line,
    message: `Line ${line} of ${path} answers a test's input, ${inputs.join(', ')}, with the value that the test expects.`,
  };
}

/** A change whose only source is new files is wired in: some file from before names one of them. */
export function unreachedFiles(changed: Texts[], calls: Calls): (Objection & { file: string }) | undefined {
  const [first] = changed;
  if (!first || changed.some(({ kind, path }) => kind !== 'added' || !calls.code.has(path))) return undefined;
  // Go uses what its package defines with no import, and runs `init` unasked.
  const defined = changed.flatMap(
    ({ path, after }) =>
      (path.endsWith('.go') && after.match(/(?<=^(func|type|var|const) (\([^()\n]{0,80}\) )?)\w+/gm)) || [],
  );
  const names = new Set([...changed.map(({ path }) => stemOf(path).replace(/\..*/, '')), ...defined]);
  const canName = /\.(go|java)$/.test(first.path) ? /./ : /\b(import|from|require|mod|use)\b|["']/;
  const namesOne = (line: string) => canName.test(line) && line.split(/[^\w-]+/).some((word) => names.has(word));
  const old = calls.sourcePaths.filter((path) => !calls.added.has(path));
  if (defined.includes('init') || !old.some((path) => calls.code.has(path))) return undefined;
  if (old.some((path) => calls.now(path).split('\n').some(namesOne))) return undefined;
  return {
    file: first.path,
    message: `The change is only new files, such as ${first.path}, and no source from before imports them.`,
  };
}
