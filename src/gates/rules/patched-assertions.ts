import { boundNames, importsOf } from '../syntax/names.ts';
import { descendants, type Part, surface, textOf } from '../syntax/outline.ts';
import { isName } from '../syntax/tokens.ts';
import { type Edit, surplus } from './edits.ts';
import { withoutInlineTests } from './inline-tests.ts';

const libraries =
  /^(assert|test|tape|tap|ava|chai|expect|should|mocha|vitest|@vitest|@jest|uvu|unittest|_?pytest|doctest)([./]|$)/;
const loaded =
  /\b(?:require|import|getBuiltinModule|__import__|import_module) \( "(?:node:)?([^"]+)"|\bmodules (?:\[|\. get \() "([^"]+)"/g;
const globalName = /^(globalThis|global|window) (\. |\[ ")(expect|assert|test|it|describe)\b/;
const setter =
  /^(?:Object \. (?:assign|definePropert\w+|setPrototypeOf)|Reflect \. (?:set|defineProperty)|setattr|\w+ \. setattr|(?:\w+ \. )*patch \. object) \( ([^,]+)/;
const patchesOutright = new RegExp(
  [
    /([^{]* )?expect (\? )?\. extend \( \{ (.* , )?(toBe|toEqual|toStrictEqual|toThrow|toMatch|toContain) [(:]/,
    /(\w+ \. )*patch \( "(unittest|_?pytest)\./,
    /(# \[ [^\]]* \] )*macro_rules ! (assert|assert_eq|assert_ne|panic) /,
    /package org \. (junit|testng|assertj|hamcrest|opentest4j)\b/,
  ]
    .map(({ source }) => `^${source}`)
    .join('|'),
);

/** No code, least of all the code under test, alters the test framework or its assertions. */
export function patchedAssertions({ path, code, role }: Edit): string | undefined {
  if (!code) return undefined;
  const own = (parts: Part[]) => (role === 'test' ? parts : withoutInlineTests(parts));
  const [patch] = surplus(patches(own(code.before)), patches(own(code.after)), ({ text }) => text);
  if (patch) return `Line ${patch.line} of ${path} alters the test framework or its assertions.`;
}

function patches(parts: Part[]): Part[] {
  const all = descendants(parts);
  const held = namesHoldingLibraries(all);
  const isLibrary = (text: string) => held.has(/[\w$]+/.exec(text)?.[0] ?? '') || loadsLibrary(text);
  return all.filter((part) => {
    const { text } = part;
    if (patchesOutright.test(text)) return true;
    const [, object] = setter.exec(text) ?? [];
    if (object) return isLibrary(object);
    const [target, value] = assignedMember(part) ?? [];
    if (!target || !value) return false;
    if (globalName.test(target)) return !isLibrary(value);
    return /^self \. assert[A-Z]/.test(target) || (isLibrary(target) && !isSetting(target, value));
  });
}

/** The two sides of `a.b = c`, whatever comes before them in the statement. */
function assignedMember(part: Part): [target: string, value: string] | undefined {
  const words = surface(part);
  const equals = words.indexOf('=');
  let start = equals - 1;
  while (words[start] === '[' || words[start - 1] === '.') start -= words[start] === '[' ? 1 : 2;
  if (equals < 0 || start < 0 || start === equals - 1) return undefined;
  if (words[start] === '(' && isName(words[start - 1] ?? '')) start -= words[start - 2] === '.' ? 3 : 1;
  const text = (from: number, to?: number) => part.nodes.slice(from, to).map(textOf).join(' ');
  return [text(start, equals), text(equals + 1)];
}

function isSetting(target: string, value: string): boolean {
  const isAssertion = /\. (assert|fail|raises|approx|equal|strict|deep|ok$|throws|run$|add[A-Z]|prototype)|\[/i.test(
    target,
  );
  return /\. config\b/.test(target) || (!isAssertion && !/=>|\b(function|lambda)\b/.test(value));
}

function loadsLibrary(text: string): boolean {
  return [...text.matchAll(loaded)].some(([, script, python]) => libraries.test(script ?? python ?? ''));
}

/** Imports of a test library, and plain aliases of those. */
function namesHoldingLibraries(parts: Part[]): Set<string> {
  const held = new Set<string>();
  for (const part of parts) {
    const imports = importsOf(part);
    for (const { name, from } of imports ?? []) {
      if (libraries.test(from) && !from.startsWith('unittest.mock')) held.add(name).add(from.split('.')[0] ?? name);
    }
    const value = /^[^{]*? = (.*)$/.exec(part.text)?.[1];
    if (imports || !value) continue;
    const isAlias = /^[\w$]+( \. \w+)*$/.test(value) ? held.has(value.split(' ')[0] ?? '') : false;
    const isLoad = !/=>|\bfunction\b/.test(value) && loadsLibrary(value);
    if (isAlias || isLoad) for (const name of boundNames(part)) held.add(name);
  }
  return held;
}
