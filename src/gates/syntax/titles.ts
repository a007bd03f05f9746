// What a runner calls the tests on certain lines, so that it can be asked for them by name.
import { argumentsOf, calleeOf, core, definedName, isInlineTest, stringIn, testName } from './names.ts';
import type { Node } from './tree.ts';

export interface TestTitle {
  title: string;
  /** The class or `describe` block around it. */
  group?: string;
}

/** The longest stretch of a title that is not filled in when the test runs. */
function fixedPart(statement: Node): string {
  const [given] = argumentsOf(statement);
  const text = stringIn(given) ?? /^`(.*)`$/s.exec(given?.text ?? '')?.[1] ?? '';
  const stretches = text.split(/%\S|\$\{[^}]*\}|\$[\w.#]+|\\./).map((each) => each.trim());
  return stretches.toSorted((a, b) => b.length - a.length)[0] ?? '';
}

function declared(node: Node): { name: string; isTest: boolean } | undefined {
  if (!testName(node)) return undefined;
  const name = definedName(node);
  if (name === undefined)
    return { name: fixedPart(node), isTest: !/\b(describe|suite|context)\b/.test(calleeOf(node)) };
  const { syntax } = node.source;
  if (core(node).kind === 'class') return syntax === 'python' ? { name, isTest: false } : undefined;
  const isTest =
    syntax === 'rust' ? isInlineTest(node) : /^(python|go)$/.test(syntax) && /^([tT]est|Example)/.test(name);
  return isTest ? { name, isTest } : undefined;
}

/** The tests in these statements that have one of these lines. */
export function testsOn(statements: Node[], lines: number[], group?: string): TestTitle[] {
  return statements.flatMap((node) => {
    const [first, last] = [node.line, node.lastLine];
    const within = lines.filter((line) => first <= line && line <= last);
    if (within.length === 0) return [];
    const { name, isTest } = declared(node) ?? {};
    if (!isTest) return testsOn(node.named, within, name || group);
    const title = name || group;
    return title ? [{ title, group }] : [];
  });
}
