import type { Addition } from '../syntax/growth.ts';
import { allNames, boundNames, definedName, freeNames, importsOf, testName } from '../syntax/names.ts';
import { descendants, type Part, surface } from '../syntax/outline.ts';
import { describePlace, type Edit } from './edits.ts';

/** The names that existing tests use, `assert` above all, still mean what they did. */
export function shadowedNames({ path, code, tests }: Edit): string | undefined {
  if (!code || !tests?.additions) return undefined;
  const imported = descendants(code.before).flatMap((part) => importsOf(part) ?? []);
  const isAsBefore = (now: { name: string; from: string }) =>
    imported.some(({ name, from }) => from === now.from && (name === now.name || name === '*'));
  for (const addition of tests.additions) {
    if (addition.inList) continue;
    const { part, within } = addition;
    const imports = importsOf(part)?.filter((each) => !isAsBefore(each));
    const redefines = code.language === 'python' || code.language === 'js';
    const names = imports?.map(({ name }) => name) ?? boundNames(part);
    const name = names.find((each) => isUsed(each, addition) || (redefines && replacesDefinition(each, addition)));
    if (!name || (imports && !imported.some((old) => old.name === name || old.name === '*') && !isAssertion(name)))
      continue;
    return `New line ${part.line} of ${describePlace(within, path)} gives \`${name}\`, which existing tests use, another meaning.`;
  }
}

function isAssertion(name: string): boolean {
  return /^(assert|expect$|fail$)/.test(name);
}

function replacesDefinition(name: string, { part, siblings }: Addition): boolean {
  return name !== '_' && !/\. setter|overload/.test(part.text) && siblings.some((old) => definedName(old) === name);
}

function isUsed(name: string, { part, siblings, following }: Addition): boolean {
  // Overridden assertions are used as members, and fixtures as parameters.
  const isIndirect =
    definedName(part) !== undefined && (isAssertion(name) || /^@ (pytest \. )?fixture/.test(part.text));
  if (isIndirect) return siblings.some((old) => allNames(old).includes(name));
  const member = /^(self|this|cls) \. \w+ /.exec(part.text)?.[0];
  if (member) return following.some(({ text }) => `${text} `.includes(member));
  const isHoisted = /^(async )?function |^(fn|macro_rules|use) /.test(part.text) || siblings.some(testName);
  for (const old of isHoisted ? siblings : following) {
    if (old.text.includes(name) && freeNames(old).has(name)) return true;
    if (!isHoisted && declares(old, name)) return false;
  }
  return false;
}

function declares(part: Part, name: string): boolean {
  return surface(part)[1] !== '.' && boundNames(part).includes(name);
}
