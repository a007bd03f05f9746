// Which functions and statements of a source file changed, and how each can be probed, emptied or mutated.
import { groupBy, surplus } from '../../collections.ts';
import { type Emptying, emptying, type Mutation, mutationOf } from '../syntax/faults.ts';
import { type Definition, exportsOf, functionsIn, headForm, ownForm, ownNodes } from '../syntax/functions.ts';
import { isStep, type Probeable, type Spot, spotAtEntry, spotBefore } from '../syntax/probes.ts';
import { recording } from '../syntax/recording.ts';
import type { Node, Replacement } from '../syntax/tree.ts';
import type { Edit } from './edits.ts';
import { type Moves, renamed } from './moves.ts';

interface ChangedFunction {
  file: string;
  name: string;
  line: number;
  lastLine: number;
  isNew: boolean;
  emptying: Emptying;
  /** For a public function that kept its parameters, where its calls can be recorded. */
  recording?: Replacement[];
}

/** A changed function has one at its entry, on its first line, unless it is run while compiling or has no body. */
interface Probe extends Spot {
  id: number;
  file: string;
  line: number;
  /** An index into the changed functions. A statement outside any has none. */
  function?: number;
  /** For a statement that is an old one but for one number or operator: that, as `OLD` to `NEW`. */
  alters?: string;
}

export interface ChangedCode {
  /** New ones too. Moved and renamed code is unchanged. */
  functions: ChangedFunction[];
  probes: Probe[];
  mutations: (Mutation & { file: string })[];
  removedExports: { file: string; name: string }[];
  /** The new text of each file that has changed statements. */
  sources: Map<string, Probeable>;
}

const mostMutants = 3;
const mostCompared = 10;

/** Adds what changed in this file to `found`. */
export function addChangedCode(
  found: ChangedCode,
  { path: file, code }: Edit,
  changedLines: number[],
  moves: Moves,
): void {
  if (!code) return;
  const { before, after } = code;
  const probe = (spot: Spot | undefined, { line }: Node, index?: number, alters?: string) =>
    spot && found.probes.push({ ...spot, id: found.probes.length, file, line, function: index, alters });
  const functions = changedFunctions(before, after, moves);
  const exported = new Set(exportsOf(after));
  for (const { definition, earlier } of functions) {
    const { node, name } = definition;
    const index = found.functions.length;
    const place = { file, name, line: node.line, lastLine: node.lastLine };
    const arityOf = (each: Node | undefined) => each?.child('parameters')?.named.length;
    found.functions.push({
      ...place,
      isNew: !earlier,
      emptying: emptying(definition, /\.[cm]?tsx?$/.test(file)),
      recording: exported.has(name) && arityOf(earlier) === arityOf(node) ? recording(definition) : undefined,
    });
    probe(spotAtEntry(definition), node, index);
    const dropped = earlier ? newSteps(node, earlier, moves).slice(0, mostCompared) : [];
    for (const step of newSteps(earlier, node, moves)) probe(spotBefore(step), step, index, alteration(dropped, step));
  }
  const outerSteps = newSteps(before, after, moves).filter((step) => !moves.departed.has(headForm(step)));
  for (const step of outerSteps) probe(spotBefore(step), step);

  const importsAt = after.children.find(({ type }) => type === 'package_clause')?.end;
  if (functions.length + outerSteps.length > 0)
    found.sources.set(file, { syntax: after.source.syntax, text: after.source.text, importsAt });

  const lines = new Set(changedLines);
  const mutations = functions.flatMap(({ definition }) =>
    ownNodes(definition.body).flatMap((node) => mutationOf(node) ?? []),
  );
  found.mutations.push(...bestOf(mutations.filter(({ line }) => lines.has(line)).map((each) => ({ ...each, file }))));

  // What moves between Go's files stays in their package.
  const isKept = (name: string) => moves.files.has(file) || (file.endsWith('.go') && moves.homes.has(name));
  for (const name of new Set(exportsOf(before)))
    if (!exported.has(name) && !isKept(name)) found.removedExports.push({ file, name });
}

/** An old form as it was, and with the new names: something else may have an old name too, and keep it. */
const spellingsOf = (form: string, { names }: Moves) => [...new Set([form, renamed(form, names)])];

/** Each changed function, with its earlier version if it had one. */
function changedFunctions(before: Node, after: Node, moves: Moves) {
  const [old, now] = [functionsIn(before), functionsIn(after)];
  // Overloads share a name, so a function is known by its parameters too, unless those changed.
  const keysOf = ({ name, node }: Definition) => [`${name} ${node.child('parameters')?.form}`, name];
  const keys = new Set(now.flatMap(keysOf));
  const unclaimed = groupBy(old.toReversed(), (each) =>
    keysOf(each)
      .flatMap((key) => spellingsOf(key, moves))
      .find((key) => keys.has(key)),
  );
  const oldForms = new Set(old.flatMap(({ node }) => spellingsOf(ownForm(node), moves)));
  return now.flatMap((definition) => {
    const form = ownForm(definition.node);
    const earlier = keysOf(definition)
      .map((key) => unclaimed.get(key))
      .find((each) => each?.length)
      ?.pop()?.node;
    // Callbacks have no names of their own, so one that is inserted shifts the rest.
    if (definition.name.endsWith('callback') && oldForms.has(form)) return [];
    const isAsBefore = earlier ? spellingsOf(ownForm(earlier), moves).includes(form) : moves.departed.has(form);
    return isAsBefore || (!earlier && isStub(definition.body)) ? [] : [{ definition, earlier }];
  });
}

/** The statements of a function, or those outside a file's functions, that its earlier version lacked. */
function newSteps(earlier: Node | undefined, now: Node, moves: Moves): Node[] {
  const stepsOf = (node: Node) =>
    ownNodes(node)
      .filter(isStep)
      .map((step) => ({ step, form: headForm(step) }));
  const known = (earlier ? stepsOf(earlier) : []).flatMap(({ step, form }) =>
    spellingsOf(form, moves).map((each) => ({ step, form: each })),
  );
  return surplus(known, stepsOf(now), ({ form }) => form).map(({ step }) => step);
}

/** The one number or operator by which a statement differs from one that went. Turning a test round is left out. */
function alteration(dropped: Node[], step: Node): string | undefined {
  const tokensOf = (node: Node) =>
    node.all(({ kind }) => kind === 'block').filter(({ children }) => children.length === 0);
  const tokens = dropped.length > 0 ? tokensOf(step) : [];
  for (const old of dropped.map(tokensOf).filter(({ length }) => length === tokens.length)) {
    const [at = -1, ...more] = old.flatMap((token, index) => (token.form === tokens[index]?.form ? [] : index));
    const [was, now] = [old[at], tokens[at]];
    if (!was || !now || more.length > 0 || /^[!=]=/.test(was.text)) continue;
    const isOtherNumber = was.kind === 'literal' && now.kind === 'literal' && Math.abs(+was.value - +now.value) > 0;
    if (isOtherNumber || mutationOf(was)?.text === now.text) return `\`${was.text}\` to \`${now.text}\``;
  }
}

/** A method that Python declares for others to implement. */
function isStub({ source, kind, children }: Node): boolean {
  return source.syntax === 'python' && kind === 'block' && children.every(({ text }) => text === '...');
}

/** The most telling mutations, each of another line. */
export function bestOf(mutations: ChangedCode['mutations']): ChangedCode['mutations'] {
  const lines = groupBy(
    mutations.toSorted((a, b) => a.rank - b.rank),
    ({ file, line }) => `${file}:${line}`,
  );
  return [...lines.values()].flatMap((each) => each.slice(0, 1)).slice(0, mostMutants);
}
