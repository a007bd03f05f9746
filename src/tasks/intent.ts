import type { Kind } from '../catalog/meanings.ts';
import { isForTests, roleOf } from '../workspace/files/classify.ts';
import type { Entry } from './entry.ts';

// What a task asks for, as far as its words say. Where they leave doubt it is a feature, which must be shown.

export const pathsIn = (text: string) =>
  text.match(/(?<![\w/.-])(?:[\w.-]+\/)*[\w-][\w.-]+\.[a-z]{1,5}\b(?![(/])|\b(?:README|CHANGELOG)\b(?!\.\w)/g) ?? [];

/** The first few words, as long as none of them starts a second thing to do or says what the first is for. */
const opening = String.raw`^(?:(?!(?:and|with|in|to|for|of|run|fix|implement)\b)[\w\`/-]+ ){0,4}`;
const aboutTests = new RegExp(String.raw`${opening}tests?\b`, 'i');
const forTests = new RegExp(
  String.raw`${opening}tests?(?: cases?| file)?(?:$|[:,]| (?:for|in|of|that|to|covering|\W))`,
  'i',
);
const documentFile = String.raw`\W?(?:\S+\.(?:md|mdx|rst|adoc)|README|CHANGELOG)\b`;
/** "Add retries as in docs/design.md" names only a document too, so the document must be what is written. */
const forDocuments = new RegExp(
  [
    String.raw`${opening}(?:docs|documentation|guide)(?:$|:| (?:for|on|about|of|in)\b)`,
    `^(?:update|edit|revise|create|write) (?:the |a )?${documentFile}`,
    String.raw`^(?:mention|note|add (?:\S+ ){0,3}(?:section|note|entry|example))\b.* (?:to|in) (?:the )?${documentFile}`,
  ].join('|'),
  'i',
);
const goesOn = /\b(?:and|then) (?:implement|fix|make|add|build|refactor)\b/i;
const isUnderTests = ({ headings }: Entry) => /^(?:phase [\d.]+:? )?tests?\b/i.test(headings.at(-1) ?? '');

export function asksForTests(entry: Entry): boolean {
  const { title } = entry;
  const paths = pathsIn(title);
  const namesOnlyTests = paths.length > 0 && paths.every((path) => isForTests(path));
  return (
    !goesOn.test(title) && (forTests.test(title) || (namesOnlyTests && (aboutTests.test(title) || isUnderTests(entry))))
  );
}

export function asksForDocuments({ title, details }: Entry): boolean {
  if (goesOn.test(title)) return false;
  if (/^(?:document|describe|explain)\b/i.test(title)) return true;
  return forDocuments.test(title) && pathsIn(`${title}\n${details}`).every((path) => roleOf(path) === 'doc');
}

export function kindAskedFor(entry: Entry): Kind {
  if (asksForTests(entry)) return 'tests';
  if (/^refactor\b/i.test(entry.title) && !goesOn.test(entry.title)) return 'refactor';
  return /^(?:fix|repair|correct)\b/i.test(entry.title) ? 'fix' : 'feature';
}

const commonWords =
  /^(?:test|write|create|implement|add|src|the|for|and|with|that|failing|unit|contract|integration|depend)$/;

function wordsOf({ title }: Entry): Set<string> {
  const words =
    title
      .replace(/\.\w+\b/g, '')
      .replace(/([a-z])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/\p{L}{3,}/gu) ?? [];
  return new Set(words.map((word) => word.replace(/s$/, '')).filter((word) => !commonWords.test(word)));
}

/**
 * For a test that is written before its code, the task that makes it pass: of the later ones nearby, the one that
 * names it, or else has most words in common with it, or else comes last.
 */
export function implementationOf(test: Entry, tasks: Entry[]): Entry | undefined {
  const isCode = (entry: Entry) => !asksForTests(entry) && !asksForDocuments(entry);
  const [earlier, later] = [tasks.filter(({ line }) => line < test.line), tasks.filter(({ line }) => line > test.line)];
  const saysSo = /\bfail(?:s|ing)?\b|\bTDD\b|\btests?[ -]first\b/i.test(`${test.title} ${test.headings.at(-1)}`);
  const isWithin = (headings: string[]) => (entry: Entry) =>
    entry.parent === test.parent && headings.every((heading, level) => entry.headings[level] === heading);
  const open = later.filter((entry) => entry.state === 'open' && isCode(entry));
  const [first] = open;
  const candidates = [
    open.filter(isWithin(test.headings)),
    first && (saysSo || isUnderTests(test))
      ? open.filter((entry) => entry.parent === first.parent && entry.headings.join() === first.headings.join())
      : [],
  ].find((some) => some.length > 0);

  const words = wordsOf(test);
  const score = (entry: Entry) => [...wordsOf(entry)].filter((word) => words.has(word)).length;
  const best = candidates?.reduce((one, other) => (score(other) >= score(one) ? other : one));
  const before = Math.max(0, ...earlier.filter((entry) => isCode(entry) && isWithin(test.headings)(entry)).map(score));
  const namers = candidates?.filter(({ needs }) => needs.includes(test.id)) ?? [];
  const isFirst =
    saysSo ||
    (isUnderTests(test) &&
      first?.headings.at(-2) === test.headings.at(-2) &&
      /implement/i.test(first?.headings.at(-1) ?? ''));
  return (
    namers.at(-1) ??
    (best && ((isFirst && (score(best) > 0 || pathsIn(test.title).length > 0)) || score(best) > before)
      ? best
      : undefined)
  );
}
