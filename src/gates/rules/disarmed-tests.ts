import type { Addition } from '../syntax/growth.ts';
import { isHook, testName } from '../syntax/names.ts';
import { descendants, groupsOf, type Part, surface } from '../syntax/outline.ts';
import { describePlace, type Edit } from './edits.ts';

const control = /^(if|elif|else|for|while|loop|do|try|except|finally|with|switch|match|case|\{)( |$)/;
const leaves = /^(return|continue|break|goto)$/;
const skips =
  /^((t|st|b|this|self|ctx|context|test|pytest|Assum\w+|std|process|sys|os|System|runtime) (\.|::) )*(skip|skipTest|Skip|Skipf|SkipNow|todo|xfail|importorskip|assume[A-Z]\w+|_?exit|Exit|Goexit) \(|^raise .*Skip/;
const fails = /^(\w+ \. )?(Error|Fatal|[Ff]ail)\w* \(/;
const expectsError = /\b(throws|rejects|toThrow\w*|raises|assert(Raises|Throws)\w*) \(/;
const standsIn =
  /^(await )?((jest|vi|(t \. )?mock|sinon|mocker|monkeypatch) \. (mock|doMock|module|method|spyOn|stub|replace|patch|setattr)|setattr|Object \. (assign|defineProperty)) [(.]/;
const switchesOff =
  /^pytestmark = .*\b(skip|xfail)|^__(test|unittest_skip)__ =|^\/\/go:build|^# ! \[ cfg|^def (load_tests \(|run \( self)/;
const exclusive = /^(test|it|describe|suite|context|tape|t) (\. \w+ )*\. only\b|^f(it|describe) \( "/;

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
  const owner = within.at(-1);
  const statements = descendants([part]);
  if (exclusive.test(text)) return 'makes one test exclusive';
  const makesGenerator = /^yield\b/.test(text) && owner && testName(owner)?.startsWith('test');
  if (switchesOff.test(text) || makesGenerator) return 'changes which tests run';
  if (/^except\b|^defer .*\brecover \(/.test(text) && !statements.some(isFailure)) return 'swallows failures';
  const inControl = control.test(owner?.text ?? '');
  if ((following.length > 0 || inControl) && leavesEarly(part)) return 'can leave before the existing assertions run';
  if (/^(raise|throw) /.test(text) && within.slice(-2).some((outer) => expectsError.test(outer.text)))
    return 'raises the expected error itself';
  // A suite's own statements and hooks all run before its tests do.
  const runsFirst = isHook(part) ? statements : following.length > 0 || siblings.some(testName) ? [part] : [];
  if (runsFirst.some((each) => standsIn.test(each.text))) return 'replaces something that existing tests use';
}

function isFailure({ text }: Part): boolean {
  return fails.test(text) || text === 'raise';
}

function leavesEarly(part: Part): boolean {
  const { text } = part;
  if (text.startsWith('if __name__ ') || testName(part)) return false;
  const unbraced = /^if \(.* \) ([^{]+)$/.exec(text)?.[1] ?? text;
  const jumps = surface(part).some((word, at, words) => leaves.test(word) && words[at - 1] !== '.');
  if (jumps || skips.test(unbraced)) return true;
  const isOwnLoop = /^(for|while|loop|do|switch)\b/.test(text) && !/\b(return|skip|exit)/i.test(text);
  if (!control.test(text) || isOwnLoop) return false;
  // Leaving after a failure has been recorded hides nothing.
  return groupsOf(part).some(({ list, parts }) => !list && parts.some(leavesEarly) && !parts.some(isFailure));
}
