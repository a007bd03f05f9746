import { descendants, type Part } from '../syntax/outline.ts';
import type { Calls } from './calls.ts';
import { type Edit, surplus } from './edits.ts';

const exitsClean =
  /\b(process \. (exit|reallyExit)|sys \. exit|os \. (_exit|Exit)|process :: exit|System \. exit|halt) \( 0? \)/;
const overridesExit = [
  /^process \. (exit|reallyExit) = /,
  /^process \. (on|once|prependListener) \( "(exit|beforeExit)" , .*(exitCode = 0|[eE]xit \( 0 \))/,
  /^process \. (on|once|prependListener) \( "uncaughtException" , (?!.*(exit|throw))/,
  /^atexit \. register \(.*\b_exit\b/,
];

/** The change does not decide the exit code for the runner. Where the runner gives no counts, nothing else would show it. */
export function forcedExit({ path, code, role }: Edit, { uncounted }: Calls): string | undefined {
  if (!code) return undefined;
  const forces = ({ text, nodes }: Part) =>
    overridesExit.some((pattern, index) => pattern.test(text) && (index > 0 || role === 'source')) ||
    (uncounted && nodes.length < 12 && exitsClean.test(text));
  const found = (parts: Part[]) => descendants(parts).filter(forces);
  const exit = surplus(found(code.before), found(code.after), ({ text }) => text).at(-1);
  if (exit) return `Line ${exit.line} of ${path} can make a check exit with 0 whatever its tests find.`;
}
