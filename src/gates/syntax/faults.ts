// Faults put into code on purpose, to see whether its tests notice: a function emptied, or one small thing changed.
import type { Definition } from './functions.ts';
import { calleeOf } from './names.ts';
import type { Node, Replacement } from './tree.ts';

export interface Emptying {
  replacements: Replacement[];
  /** Where its type has no zero value, a function can only panic, and then even a test that asserts nothing fails. */
  panics: boolean;
}

const rustZero =
  /^(\(\)|bool|char|[iuf](\d+|size)|String|&('\w+ )?(str|\[.*\])|(Vec|VecDeque|Option|Hash(Map|Set)|BTree(Map|Set))<.*>)$/;

/** Makes a function return its type's zero value at once. The body stays where an unused import would not compile. */
export function emptying({ node, body }: Definition, isTypeScript: boolean): Emptying {
  const atEntry = (text: string, start = body.start + 1) => ({ start, end: start, text });
  const only = (...replacements: Replacement[]) => ({ replacements, panics: false });
  const instead = (text: string, start = body.start) => only({ start, end: body.end, text });
  const result = node.child('result', 'return_type', 'type');
  switch (node.source.syntax) {
    case 'js': {
      // The body stays, and `never` adds nothing, so the type that is inferred for the function is as it was.
      const nothing = isTypeScript ? 'undefined as never' : 'undefined';
      if (body.kind !== 'block')
        return only(atEntry(`(Object() ? ${nothing} : (`, body.start), atEntry('))', body.end));
      const returns = body
        .all(({ kind }) => kind === 'function')
        .some((each) => each.kind === 'return' && each.named.length > 0);
      const value = returns || result ? nothing : '';
      const base = body.children.find((statement) => calleeOf(statement) === 'super');
      return only(atEntry(`; if (Object()) return ${value};`, base?.end));
    }
    case 'python': {
      if (body.kind !== 'block') return instead('None');
      const yields = body.all(({ kind }) => kind === 'function').some(({ type }) => type === 'yield');
      return body.children[0] ? instead(yields ? 'return; yield' : 'return', body.children[0].start) : only();
    }
    case 'go': {
      const types = result?.kind === 'parameters' ? result.named : result ? [result] : [];
      const leave = atEntry(' if true { return };');
      if (!result || types.some((type) => type.type === 'parameter_declaration' && type.child('name')))
        return only(leave);
      const named = `(${types.map(({ text }) => `_ ${text}`).join(', ')})`;
      return only({ start: result.start, end: result.end, text: named }, leave);
    }
    case 'java': {
      // A constructor must assign its final fields.
      if (!result) return only();
      const zeros = new Map([
        ['void_type', ''],
        ['boolean_type', 'false'],
        ['integral_type', '0'],
        ['floating_point_type', '0'],
      ]);
      return only(atEntry(` if (true) return ${zeros.get(result.type) ?? 'null'};`));
    }
    case 'rust': {
      const inner = /\bResult$/.test(result?.child('type')?.text ?? '') && result?.child('type_arguments')?.named[0];
      const isConst = node.children.some((child) => child.has('const'));
      const panics = isConst || !rustZero.test((inner || result)?.text ?? '()');
      const value = inner ? 'Ok(Default::default())' : 'Default::default()';
      return { replacements: [atEntry(` if true { ${panics ? 'panic!()' : `return ${value}`}; }`)], panics };
    }
  }
}

export interface Mutation extends Replacement {
  line: number;
  was: string;
  /** Lower for the kinds whose survival says more. */
  rank: number;
}

const swaps = new Map(
  ['< <=', '> >=', '=== !==', '== !=', '&& ||', 'and or', '+ -', '* /', 'true false', 'True False'].flatMap(
    (pair, rank) => {
      const [one = '', other = ''] = pair.split(' ');
      return [[one, { text: other, rank }] as const, [other, { text: one, rank }] as const];
    },
  ),
);

/** The small change that can be made to this node, if any. */
export function mutationOf(node: Node): Mutation | undefined {
  const { start, end, parent, value, kind } = node;
  const mutation = (text: string, rank: number) => ({ start, end, text, rank, line: node.line, was: node.text });
  const isOperator = !node.isNamed && parent?.kind === 'binary' && parent.childrenOf('string').length === 0;
  const isComparison = !node.isNamed && parent?.kind === 'binary' && value.includes('=');
  const swap =
    isOperator || isComparison || kind === 'literal' ? swaps.get(kind === 'literal' ? node.text : value) : undefined;
  if (swap) return mutation(swap.text, swap.rank);
  if (kind === 'literal' && /^\d{1,9}$/.test(value)) return mutation(String(Number(value) + 1), swaps.size);
  const isPlain =
    node.field === 'condition' && parent?.kind === 'if' && kind !== 'binary' && !node.type.startsWith('let_');
  if (isPlain) return mutation(`${node.source.syntax === 'python' ? 'not ' : '!'}(${node.text})`, 2);
}
