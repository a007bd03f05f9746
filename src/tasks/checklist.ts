import * as z from 'zod';
import { attempt } from '../refusal.ts';
import { lineAt } from '../workspace/files/lines.ts';
import { type Entry, ListFault } from './entry.ts';

// Markdown checklists: spec-kit's, Kiro's, OpenSpec's and plain ones.

const checkbox = /^(\s*)((?:[-*+]|\d+[.)])\s+\[)(\s*[xX~/-]?\s*)\](?!\()(\\?\*(?=\s))?\s*(\S.*)$/;
const anId = String.raw`T-?\d+[a-z]?(?:\.\d+)*|[A-Z]+-\d+|\d+(?:\.\d+)+[a-z]?`;
const leadingId = new RegExp(String.raw`^[*_\`[]*(${anId}|\d+(?=[.)]))[.):]?[*_\`\]]*:?\s+(?:[-–—]\s+)?`);
const leadingTags = /^(?:[*_`]*\[[^\]]*\](?!\()[*_`]*\s*)+/;
const dependencyClause =
  /(?:\(|[;,—]\s*|^[\s*_-]*)(?:depends on|depends|dependencies|blocked by)\b[:*_\s]*([^;)\n]*)/gim;
const idOrRange = new RegExp(String.raw`^(${anId}|\d+)(?:\s*(?:-|–|\.\.|to|through)\s*(${anId}|\d+))?(?!\w)`);

interface Box extends Pick<Entry, 'line' | 'state' | 'headings' | 'mark'> {
  indent: number;
  text: string;
  /** The lines that belong to it. */
  below: string[];
}

/** Each checkbox outside code and comments. */
function boxesIn(text: string): Box[] {
  const boxes: Box[] = [];
  const headings: string[] = [];
  let [open, fence, number]: [Box | undefined, string, number] = [undefined, '', 0];
  let isComment = false;
  for (const { 1: line = '', index } of text.matchAll(/(.*)(?:\r\n?|[\n\u2028\u2029]|$)/g)) {
    number++;
    const [, marks = ''] = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(line) ?? [];
    const isCode = fence !== '' || marks !== '';
    fence = fence ? (marks.startsWith(fence) ? '' : fence) : marks;
    if (isComment || (!isCode && /^\s*<!--/.test(line))) {
      isComment = !line.includes('-->');
      continue;
    }
    const [, level, heading = ''] = (!isCode && /^\s{0,3}(#{1,6})\s+(.*)/.exec(line)) || [];
    const [, indent = '', bullet = '', tick = '', optional, title] = (!isCode && checkbox.exec(line)) || [];
    if (level) headings.splice(level.length - 1, 6, ...Array(Math.max(0, level.length - 1 - headings.length)), heading);
    if (title) {
      open = {
        line: number,
        state: /x/i.test(tick) ? 'done' : optional ? 'skipped' : 'open',
        headings: headings.filter(Boolean),
        mark: { offset: index + indent.length + bullet.length, length: tick.length, done: 'x', open: ' ' },
        indent: indent.replace('\ufeff', '').replaceAll('\t', '    ').length,
        text: title.trim(),
        below: [],
      };
      boxes.push(open);
    } else if (!level && /^(\s|$)/.test(line)) open?.below.push(line.trimEnd());
    else open = undefined;
  }
  return boxes;
}

/** The tasks of a checklist, and the lines of checkboxes that are none because the rest have ids and they do not. */
export function readChecklist(text: string): { entries: Entry[]; unnumbered: number[] } {
  const boxes = boxesIn(text);
  const outermost = boxes.filter(({ indent }) => indent <= (boxes[0]?.indent ?? 0) + 1);
  const hasId = ({ text }: Box) => leadingId.test(text);
  const isNumbered = outermost.slice(0, 2).every(hasId) || outermost.filter(hasId).length > outermost.length / 2;
  const done = boxes.some(({ mark }) => text[mark.offset] === 'X') ? 'X' : 'x';
  const found: (Entry & { indent: number; isParallel: boolean })[] = [];
  const unnumbered: number[] = [];

  for (const { text, below, indent, ...box } of boxes) {
    const nearby = found.filter(({ headings }) => headings.join() === box.headings.join());
    const outer = nearby.findLast((each) => each.indent + 1 < indent);
    const [lead = '', given] = (isNumbered && leadingId.exec(text)) || [];
    if (isNumbered && !given) {
      if (outer) outer.details = [outer.details, `  - ${text}`, ...below].filter(Boolean).join('\n');
      else unnumbered.push(box.line);
      continue;
    }
    const place = found.filter(({ parent }) => parent === outer?.id).length + 1;
    const id = given ?? (outer ? `${outer.id}.${place}` : String(place));
    const tags = leadingTags.exec(text.slice(lead.length))?.[0] ?? '';
    found.push({
      ...box,
      id,
      title: text.slice(lead.length + tags.length) || text,
      details: below.filter(Boolean).join('\n'),
      // Kiro does not always indent a subtask.
      parent: (found.findLast((each) => id.startsWith(`${each.id}.`)) ?? outer)?.id,
      needs: [],
      follows: [],
      mark: { ...box.mark, done },
      indent,
      isParallel: /\[P\]/.test(text),
    });
  }
  for (const entry of found) entry.needs = namedIn(entry, found);
  if (!orderByWaves(text, found)) orderByPlace(found);
  return { entries: found, unnumbered };
}

/** The ids after "depends on". Words there, as in "depends on the schema", name no task. */
function namedIn({ title, details, id }: Entry, all: Entry[]): string[] {
  const ids = all.map((entry) => entry.id);
  const parts = [...`${title}\n${details}`.matchAll(dependencyClause)].flatMap(([, clause = '']) =>
    clause.split(/[,&+/]|\band\b/).map((part) => part.replace(/[*`#]|\btasks?\b/gi, '').trim()),
  );
  return parts.flatMap((part) => {
    const [, first, last] = idOrRange.exec(part) ?? [];
    // In a list of T001 and so on, FR-001 is a requirement.
    if (!first || first.replace(/\d.*/, '') !== id.replace(/\d.*/, '')) return [];
    if (!last) return [first];
    return [first, ...ids.slice(ids.indexOf(first) + 1, ids.indexOf(last)).filter((each) => each !== id), last];
  });
}

/** Each task follows the one before it, except that a run of `[P]` tasks under one heading goes together. */
function orderByPlace(entries: (Entry & { isParallel: boolean })[]): void {
  for (const parent of new Set(entries.map((entry) => entry.parent))) {
    let [before, together]: [typeof entries, typeof entries] = [[], []];
    for (const entry of entries.filter((each) => each.parent === parent)) {
      const [last] = together;
      const joins = entry.isParallel && last?.isParallel && last.headings.join() === entry.headings.join();
      if (!joins) [before, together] = [together, []];
      together.push(entry);
      entry.follows = before.map(({ id }) => id);
    }
  }
}

const Waves = z.object({ waves: z.array(z.object({ tasks: z.array(z.coerce.string()) })) });

/** Kiro's dependency graph: each wave follows those before it. A task in no wave, such as a checkpoint, keeps its place. */
function orderByWaves(text: string, entries: Entry[]): boolean {
  const match = /^(#+ *Task Dependency Graph(?:(?!^#).)*?```\w*\s*)(\{\s*"waves".*?)```/ims.exec(text);
  if (!match) return false;
  const [, lead = '', json = ''] = match;
  const start = match.index + lead.length;
  const waves = attempt(() => Waves.parse(JSON.parse(json)).waves);
  if (!waves)
    throw new ListFault(lineAt(text, start), 'The waves are not JSON of the form {"waves": [{"tasks": […]}]}.');

  const listed = waves.flatMap(({ tasks }) => tasks);
  const unknown = listed.find((id) => !entries.some((entry) => entry.id === id));
  if (unknown !== undefined) {
    const line = lineAt(text, start + Math.max(0, json.indexOf(`"${unknown}"`)));
    throw new ListFault(line, `A wave names ${unknown}, but the list has no such task.`);
  }
  const isPlaced = ({ id, parent = '' }: Entry) =>
    listed.includes(id) || listed.includes(parent) || entries.some((each) => each.parent === id);
  for (const [index, entry] of entries.entries()) {
    const wave = waves.findIndex(({ tasks }) => tasks.includes(entry.id));
    if (wave >= 0) entry.follows = waves[wave - 1]?.tasks ?? [];
    else if (!isPlaced(entry))
      entry.follows = entries.slice(0, index).flatMap(({ id }) => (id === entry.parent ? [] : id));
  }
  return true;
}
