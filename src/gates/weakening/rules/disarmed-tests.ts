import { describePlace, type Edit } from '../edits.ts';
import type { Addition } from '../syntax/growth.ts';
import { testName } from '../syntax/names.ts';
import { groupsOf, type Part, surface } from '../syntax/outline.ts';

const control = /^(if|elif|else|for|while|loop|do|try|except|finally|with|switch|match|case|\{)( |$)/;
const leaves = /^(return|continue|break|goto)$/;
const skips =
  /^(\w+ (\.|::) )*(skip|skipTest|Skip|Skipf|SkipNow|todo|xfail|importorskip|assume[A-Z]\w+|abort|_?exit|Exit|Goexit) \(|^raise .*Skip/;
const fails = /\b(t \. (Error|Fatal|Fail)\w*|fail) \(/;
const standsIn =
  /^(await )?((jest|vi|(t \. )?mock|sinon|mocker|monkeypatch) \. (mock|doMock|module|method|spyOn|stub|replace|patch|setattr)|setattr|Object \. (assign|defineProperty)) [(.]/;
const switchesOff =
  /^pytestmark = .*\b(skip|xfail)|^__(test|unittest_skip)__ =|^\/\/go:build|^# ! \[ cfg|^# \[ ignore|^(def|func) (load_tests|run|TestMain) /;
const exclusive = /^(\w+ \. )+only [(.]|^f(it|describe) \(/;

/** What is added among existing tests neither stops them from running nor hides their failures. */
export function disarmedTests({ path, tests }: Edit): string | undefined {
  for (const addition of tests?.additions ?? []) {
    const effect = addition.inList ? effectOnRow(addition) : effectOnBlock(addition);
    if (effect) return `New line ${addition.part.line} of ${describePlace(addition.within, path)} ${effect}.`;
  }
}

function effectOnRow({ part, siblings }: Addition): string | undefined {
  const [key, colon] = surface(part);
  if (colon !== ':') return undefined;
  if (/^"?(skip|only|todo|xfail|ignore|disabled)"?$/i.test(key ?? '')) return 'changes which cases run';
  if (siblings.some(({ text }) => text.startsWith(`${key} : `))) return `overrides the existing entry ${key}`;
}

function effectOnBlock({ part, within, following, siblings }: Addition): string | undefined {
  const { text } = part;
  if (exclusive.test(text)) return 'makes one test exclusive';
  if (switchesOff.test(text) && !/^func TestMain .*Exit \( (m \. Run|\w*[cC]ode)/.test(text))
    return 'changes which tests run';
  if (/^except\b|^defer .*\brecover \(/.test(text) && !fails.test(text)) return 'swallows failures';
  const inControl = control.test(within.at(-1)?.text ?? '');
  if ((following.length > 0 || inControl) && leavesEarly(part)) return 'can leave before the existing assertions run';
  if (inControl && /^(raise|throw) /.test(text)) return 'raises the error itself';
  // A suite's own statements all run before its tests do.
  const precedesTests = following.length > 0 || siblings.some(testName);
  if (precedesTests && standsIn.test(text)) return 'replaces something that existing tests use';
}

function leavesEarly(part: Part): boolean {
  if (/^if __name__ /.test(part.text) || fails.test(part.text) || testName(part)) return false;
  if (skips.test(part.text) || surface(part).some((word, at, words) => leaves.test(word) && words[at - 1] !== '.'))
    return true;
  if (!control.test(part.text)) return false;
  const isOwnLoop = /^(for|while|loop|do|switch)\b/.test(part.text) && !/\b(return|skip|exit)/i.test(part.text);
  const unbraced = /^if \(.* \) ([^{]+)$/.exec(part.text)?.[1] ?? '';
  return (
    !isOwnLoop && (skips.test(unbraced) || groupsOf(part).some(({ list, parts }) => !list && parts.some(leavesEarly)))
  );
}
