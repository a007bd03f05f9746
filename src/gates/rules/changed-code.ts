// Which functions and statements of a source file changed, and how each can be probed, emptied or mutated.
import { type Emptying, emptying, type Mutation, mutationOf } from '../syntax/faults.ts';
import { type Definition, exportsOf, functionsIn, headForm, ownForm, ownNodes } from '../syntax/functions.ts';
import { isStep, type Probeable, type Spot, spotAtEntry, spotBefore } from '../syntax/probes.ts';
import { groupBy, type Node } from '../syntax/tree.ts';
import { type Edit, surplus } from './edits.ts';
import { type Moves, renamed } from './moves.ts';

interface ChangedFunction {
  file: string;
  name: string;
  line: number;
  lastLine: number;
  isNew: boolean;
  emptying: Emptying;
}

/** A changed function has one at its entry, on its first line, unless it is run while compiling or has no body. */
interface Probe extends Spot {
  id: number;
  file: string;
  line: number;
  /** An index into the changed functions. A statement outside any has none. */
  function?: number;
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

/** Adds what changed in this file to `found`. */
export function addChangedCode(
  found: ChangedCode,
  { path: file, code }: Edit,
  changedLines: number[],
  moves: Moves,
): void {
  if (!code) return;
  const { before, after } = code;
  const asNow = (form: string) => renamed(form, moves.names);
  // Something else may have the old name, and keep it.
  const spellings = (form: string) => [form, asNow(form)];
  const old = functionsIn(before);
  const signatureOf = ({ name, node }: Definition) => `${name} ${node.child('parameters')?.form}`;
  const signatures = new Set(functionsIn(after).map(signatureOf));
  const names = new Set(functionsIn(after).map(({ name }) => name));
  // Overloads share a name, so a function is known by its parameters too, unless those changed.
  const earlierOnes = groupBy(
    old.toReversed(),
    (each) =>
      spellings(signatureOf(each)).find((signature) => signatures.has(signature)) ??
      (names.has(each.name) ? each.name : asNow(each.name)),
  );
  const oldForms = new Set(old.flatMap(({ node }) => spellings(ownForm(node))));
  const stepsOf = (node: Node) => ownNodes(node).filter(isStep);
  const newSteps = (earlier: Node | undefined, now: Node) => {
    const known = (earlier ? stepsOf(earlier) : []).flatMap((step) =>
      [...new Set(spellings(headForm(step)))].map((form) => ({ step, form })),
    );
    return surplus(
      known,
      stepsOf(now).map((step) => ({ step, form: headForm(step) })),
      ({ form }) => form,
    );
  };
  const probe = (spot: Spot | undefined, line: number, index?: number) =>
    spot && found.probes.push({ ...spot, id: found.probes.length, file, line, function: index });
  const probesBefore = found.probes.length;
  const lines = new Set(changedLines);
  const mutations: Mutation[] = [];

  for (const definition of functionsIn(after)) {
    const { node, name, body } = definition;
    const form = ownForm(node);
    const earlier = (earlierOnes.get(signatureOf(definition))?.pop() ?? earlierOnes.get(name)?.pop())?.node;
    // Callbacks have no names of their own, so one that is inserted shifts the rest.
    const isSame = name.endsWith('callback')
      ? oldForms.has(form)
      : earlier && spellings(ownForm(earlier)).includes(form);
    if (isSame || (!earlier && (moves.departed.has(form) || isStub(body)))) continue;
    const index = found.functions.length;
    found.functions.push({
      file,
      name,
      line: node.line,
      lastLine: node.lastLine,
      isNew: !earlier,
      emptying: emptying(definition, /\.[cm]?tsx?$/.test(file)),
    });
    probe(spotAtEntry(definition), node.line, index);
    for (const { step } of newSteps(earlier, node)) probe(spotBefore(step), step.line, index);
    for (const each of ownNodes(body)) {
      const mutation = mutationOf(each);
      if (mutation && lines.has(mutation.line)) mutations.push(mutation);
    }
  }
  for (const { step, form } of newSteps(before, after))
    if (!moves.departed.has(form)) probe(spotBefore(step), step.line);

  found.mutations.push(...bestOf(mutations).map((mutation) => ({ ...mutation, file })));
  const importsAt = after.children.find(({ type }) => type === 'package_clause')?.end;
  if (found.probes.length > probesBefore || found.functions.at(-1)?.file === file)
    found.sources.set(file, { syntax: after.source.syntax, text: after.source.text, importsAt });
  // Go's files are all one package.
  const isKept = (name: string) => moves.files.has(file) || (file.endsWith('.go') && moves.homes.has(name));
  const exported = new Set(exportsOf(after));
  for (const name of new Set(exportsOf(before)))
    if (!exported.has(name) && !isKept(name)) found.removedExports.push({ file, name });
}

/** A method that Python declares for others to implement. */
function isStub({ source, kind, children }: Node): boolean {
  return source.syntax === 'python' && kind === 'block' && children.every(({ text }) => text === '...');
}

/** The most telling mutations, each of another line. */
export function bestOf<Each extends Mutation & { file?: string }>(mutations: Each[]): Each[] {
  const lines = groupBy(
    mutations.toSorted((a, b) => a.rank - b.rank),
    ({ file, line }) => `${file}:${line}`,
  );
  return [...lines.values()].flatMap((each) => each.slice(0, 1)).slice(0, mostMutants);
}
