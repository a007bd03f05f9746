import { type Edit, inlineTests, surplus } from '../edits.ts';
import { boundNames, importsOf } from '../syntax/names.ts';
import { descendants, type Part, surface } from '../syntax/outline.ts';

const libraries =
  /^(assert|test|tape|tap|ava|chai|expect|should|mocha|vitest|@vitest|@jest|uvu|unittest|_?pytest|doctest|builtins)([./]|$)/;
const loaded =
  /\b(?:require|import|getBuiltinModule|__import__|import_module) \( "(?:node:)?([^"]+)"|\bmodules (?:\[|\. get \() "([^"]+)"/g;
const globalName = /^(globalThis|global|window) (\. |\[ ")(expect|assert|test|it|describe)\b/;
const setter =
  /^(Object \. (assign|defineProperty|defineProperties|setPrototypeOf)|Reflect \. (set|defineProperty)|setattr) \( /;
const builtInMatcher = /^expect \. extend \( \{ (.* , )?(toBe|toEqual|toStrictEqual|toThrow|toMatch|toContain) [(:]/;
const rustMacro = /\bmacro_rules ! (assert|assert_eq|assert_ne|panic) /;
const javaPackage = /^package org \. (junit|testng|assertj|hamcrest|opentest4j)\b/;

/** No code, least of all the code under test, alters the test framework or its assertions. */
export function patchedAssertions({ path, code, role }: Edit): string | undefined {
  if (!code) return undefined;
  const own = (parts: Part[]) =>
    role === 'test' ? parts : parts.filter((part) => !inlineTests([part]).includes(part));
  const [patch] = surplus(patches(own(code.before)), patches(own(code.after)), ({ text }) => text);
  if (patch) return `Line ${patch.line} of ${path} alters the test framework or its assertions.`;
}

function patches(parts: Part[]): Part[] {
  const all = descendants(parts);
  const held = namesHoldingLibraries(all);
  const isLibrary = (text: string) => held.has(text.split(' ')[0] ?? '') || loadsLibrary(text);
  return all.filter((part) => {
    const { text } = part;
    if (builtInMatcher.test(text) || javaPackage.test(text) || rustMacro.test(surface(part).join(' '))) return true;
    const set = setter.exec(text);
    if (set) return isLibrary(text.slice(set[0].length).split(' , ')[0] ?? '');
    const words = surface(part);
    const equals = words.indexOf('=');
    const setsMember = equals > 1 && /^[.[]$/.test(words[equals - 1] === '[' ? '[' : (words[equals - 2] ?? ''));
    if (!setsMember || /^(const|let|var)$/.test(words[0] ?? '')) return false;
    const target = text.slice(0, text.indexOf(' = '));
    if (globalName.test(text)) return /=>|\bfunction\b/.test(text);
    return /^self \. assert[A-Z]/.test(target) || (isLibrary(target) && !isSetting(target, text));
  });
}

function isSetting(target: string, text: string): boolean {
  const isAssertion = /\. (assert|fail|raises|approx|equal|strict|deep|ok$|throws|run$|add[A-Z])|\[/i.test(target);
  return /\. config\b/.test(target) || (!isAssertion && !/=>|\b(function|lambda)\b|prototype/.test(text));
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
