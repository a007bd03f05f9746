import type { Kind } from '../catalog/meanings.ts';

/** What a commit's message can draw on from one run. */
export interface Work {
  task: string;
  kind?: Kind;
  /** The agent's account of what it did. */
  summary?: string;
  /** The gate's sentence on what showed it. */
  shown?: string;
}

const conventional = /^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(\(.*?\))?!?: /;
/** As in `net/http: ` or `parser: `. */
const area = /^[\w./-]+: /;
const types = { fix: 'fix', feature: 'feat', refactor: 'refactor', tests: 'test' };
const width = 72;

const firstSentence = (text: string) =>
  text
    .trim()
    .split(/\n|(?<=[.!?])\s+(?=[A-Z])/)[0]
    ?.replace(/\.$/, '') ?? '';

const wrapped = (text: string) =>
  text.trim().replace(new RegExp(`(?![^\\n]{1,${width}}$)([^\\n]{1,${width}}) `, 'gm'), '$1\n');

/** The innermost folder that holds all of these files, or else the first one's name. */
function areaOf([first = '', ...rest]: string[]): string {
  const folders = first.split('/').slice(0, -1);
  const shared = folders.filter((_, index) =>
    rest.every((path) => path.startsWith(`${folders.slice(0, index + 1).join('/')}/`)),
  );
  const named = shared.filter((folder) => !/^(src|lib)$/.test(folder));
  return named.join('/') || first.replace(/.*\/|\..*/g, '');
}

/**
 * A message in the style of most of the repository's recent `subjects`. The subject says what was done, and the body
 * why, which is the task. `sources` are the changed files, tests aside.
 */
export function commitMessage(work: Work[], sources: string[], subjects: string[], isDocumentation: boolean): string {
  const isUsual = (pattern: RegExp, among = subjects) =>
    among.filter((each) => pattern.test(each)).length * 2 > among.length;
  const [{ task = '', kind = 'fix', summary = '' } = {}] = work;
  const type = isDocumentation ? 'docs' : types[kind];
  const prefix = isUsual(conventional) ? `${type}: ` : isUsual(area) ? `${areaOf(sources)}: ` : '';
  const plain = subjects.map((subject) => subject.replace(conventional, '').replace(area, ''));
  const stop = isUsual(/\.$/) ? '.' : '';

  const sentences = [summary, task].map((text) => firstSentence(text).replace(conventional, '')).filter(Boolean);
  const room = width - prefix.length - stop.length;
  const clauses = sentences.map((sentence) => sentence.split(/[,;:] | (?:because|since|so that) /)[0] ?? '');
  const whole = [...sentences, ...clauses.filter(({ length }) => length > 20)].find(({ length }) => length <= room);
  const words = whole ?? `${sentences[0]?.slice(0, room).replace(/[\s,;:]+\S*$/, '')}…`;
  // A name from the code, such as `parseURL` or `JSON`, keeps its case.
  const cased = words.replace(/^\p{L}(?=\p{Ll}*([\s,]|$))/u, (letter) =>
    isUsual(/^\p{Ll}/u, plain) ? letter.toLowerCase() : letter.toUpperCase(),
  );
  const paragraphs = work.flatMap((each) => [each.task, each.summary ?? [], each.shown ?? []].flat());
  const body = paragraphs.filter((text) => text.trim().replace(/\.$/, '') !== whole);
  return [prefix + cased + (whole ? stop : ''), ...new Set(body.map(wrapped))].join('\n\n');
}
