// Enough of the shell to tell what a line of CI or of a script runs. A command keeps its own text.
import { parse, quote } from 'shell-quote';
import type { Folder } from '../toolchains/folder.ts';

/** Shell text that the project declares, and where it runs. */
export interface Step {
  text: string;
  /** Undefined if the project has no such folder. */
  folder: Folder | undefined;
  /** Assignments to go in front of each of its commands. */
  settings?: string;
  /** Why it cannot be run here, whatever it is. */
  obstacle?: string;
  /** What had to be assumed in reading it. */
  doubt?: string;
  /** The version of its program that the project pins. */
  pin?: string;
}

/** Marks a value that only CI, or a task runner itself, can work out. */
export const unknown = (name: string) => `‹${name.trim().replace(/[\s'"();&|#$]+/g, '␣')}›`;
export const hasUnknown = (text: string) => text.includes('‹');
/** A text as people are shown it, with those values as variables again. */
export const unmarked = (text: string) => text.replaceAll('‹', '${').replaceAll('›', '}').replaceAll('␣', ' ');

const token =
  /'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?<=^|\s)#.*|&&|[;\n()]|(?<=^|\s)[{}](?=\s|$)|\b(?<=(?:^|[;\n&|(]|\bthen|\bdo|\belse) {0,40})(?:if|for|while|until|fi|done)\b/g;

/** The commands of a script, one after another. A pipeline, a loop or a condition is one command. */
export function commandsIn(script: string): string[] {
  const text = script.replace(/[ \t]*\\\n\s*|(?<=\|)[ \t]*\n\s*/g, ' ').replaceAll('\t', ' ');
  if (/<<|\besac\b/.test(text)) return [text.trim()];
  const commands = [''];
  let [depth, from] = [0, 0];
  for (const { 0: found, index } of text.matchAll(token)) {
    if (/^([({]|if|for|while|until)$/.test(found)) depth++;
    if (/^([)}]|fi|done)$/.test(found)) depth--;
    const ends = depth <= 0 && /^(&&|;|\n)$/.test(found);
    commands.push(commands.pop() + text.slice(from, index) + (ends || found.startsWith('#') ? '' : found));
    if (ends) commands.push('');
    from = index + found.length;
  }
  commands.push(commands.pop() + text.slice(from));
  return commands.map((command) => command.trim()).filter(Boolean);
}

const assignment = String.raw`\w+=(?:"[^"]*"|'[^']*'|\$\([^)]*\)|[^\s"'])*\s+`;
const valued =
  'group|only-group|no-group|extra|with[\\w-]*|python|package|from|resolution|source|rcfile|data-file|reporter|lines|exclude|include';
const launchers = [
  'env|time|exec|command|cross-env|xvfb-run|npx|bunx|uvx|c8|nyc|php(?: -d ?\\S+)*|dotenv',
  '(?:npm|pnpm|yarn|bundle|mise|composer) exec|go tool|(?:uv(?: tool)?|poetry|pipenv|pipx|coverage) run',
  'python[\\d.]*(?: -[WX] ?\\S+)*',
];
const options = String.raw`(?: +(?:(?:--(?:${valued})|-[pr]) +[^\s-]\S*|-(?![ce] )\S*))*`;
const programFolder = String.raw`(?:[^\s"']*[/}›](?=\w))?`;
const launcher = new RegExp(`^(?:${assignment}|${programFolder}(?:${launchers.join('|')})${options} +(?=[^\\s-]))*`);

const uvRun = new RegExp(String.raw`\buv run${options} +(?=([^\s-]\S*))`, 'g');

/** A command as it runs in the active environment, without `uv run`. */
export const withoutUv = (command: string) =>
  command.replace(uvRun, (call, next: string) =>
    / -m $/.test(call) ? 'python3 -m ' : next.endsWith('.py') ? 'python3 ' : '',
  );

/** The assignments that a command begins with. */
export const settingsOf = (command: string) => new RegExp(`^(?:${assignment})*`).exec(command)?.[0] ?? '';

/** A command without its assignments and launchers. */
export const launched = (command: string) => command.replace(launcher, '');

/** A command from its program's bare name on. */
export const bare = (command: string) => launched(command).replace(new RegExp(`^${programFolder}`), '');

/** The arguments of a command, up to any pipe or redirection. */
export function wordsOf(command: string): string[] {
  const entries = parse(command.replace(/\$\{/g, '{'), (name) => `$${name}`);
  const words = entries.map((entry) =>
    typeof entry === 'string' ? entry : 'pattern' in entry ? entry.pattern : undefined,
  );
  return words.slice(0, [...words, undefined].indexOf(undefined)).flatMap((word) => word ?? []);
}

/** Words as shell text, quoted only where they must be. */
export const spelled = (words: string[]) =>
  words.map((word) => (/^[\w@%+=:,./‹␣›-]+$/.test(word) ? word : quote([word]))).join(' ');

export const assignments = (variables: [string, string][]) =>
  variables.map(([name, value]) => `${name}=${spelled([value])} `).join('');

/** Gives a command an option, ahead of any `--`, pipe or redirection. */
export function withFlag(command: string, flag: string): string {
  const name = flag.replace(/=.*/, '');
  const rest = command.replace(new RegExp(` ${name}=("[^"]*"|\\S+)`), '');
  return rest.split(' ').includes(name) ? rest : rest.replace(/ (--|\|+|\d?>\S*)(?= |$)|$/, (end) => ` ${flag}${end}`);
}
