import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Kind } from '../catalog/meanings.ts';
import { memoized } from '../collections.ts';
import { limits } from '../limits.ts';
import { attempt, Refusal } from '../refusal.ts';
import { asUtf8 } from '../workspace/files/content.ts';
import { entryAt } from '../workspace/files/lookup.ts';
import { resolvePath } from '../workspace/files/paths.ts';
import type { Place } from '../workspace/files/projects.ts';
import { readChecklist } from './checklist.ts';
import { type Entry, ListFault } from './entry.ts';
import { asksForDocuments, asksForTests, implementationOf, kindAskedFor, pathsIn } from './intent.ts';
import { readTaskMaster } from './task-master.ts';

/** Something on a list that one run can do. A task that only groups its subtasks is none. */
export interface Task {
  id: string;
  /** Stays the same while its words do, wherever it moves to in the list. */
  key: string;
  title: string;
  line: number;
  state: Entry['state'];
  /** The unfinished tasks that it waits for. */
  needs: string[];
  /** For a test that is written first: the task that makes it pass, in whose run it is written. */
  with?: string;
  kind: Kind;
  for_documents: boolean;
  /** The files that its title names. */
  files: string[];
}

export interface TaskList {
  /** Relative to the project. */
  file: string;
  tasks: Task[];
  notes: string[];
  /** What to ask of the run that does a task, and any tests that go with it. */
  request(task: Task): string;
  /** The file with these tasks ticked or unticked, and the groups that they complete or reopen. No other byte changes. */
  marked(keys: string[], isDone: boolean): Buffer;
}

/** Reads a list in any of the formats, or refuses it with the line at fault. */
export function readTaskList(place: Place, path: string): TaskList {
  const { absolute, relative } = resolvePath(place, path, 'read');
  const entry = entryAt(absolute);
  if (!entry?.isFile()) throw new Refusal(`${path} is not a file in the project. Give the path of a task list.`);
  if (entry.size > limits.fileBytes) throw new Refusal(`${path} is too large for a task list.`);
  const state = attempt(() => JSON.parse(readFileSync(join(absolute, '../../state.json'), 'utf8')));
  const tag = z.object({ currentTag: z.string() }).safeParse(state).data?.currentTag;
  try {
    return parseTaskList(relative, readFileSync(absolute), tag);
  } catch (error) {
    throw error instanceof ListFault ? new Refusal(`${relative}:${error.line}: ${error.message}`) : error;
  }
}

function parseTaskList(file: string, bytes: Buffer, tag?: string): TaskList {
  const { utf8, restore } = asUtf8(bytes);
  // Latin-1 gives any bytes back as they were.
  const encoding = isUtf8(utf8) ? 'utf8' : 'latin1';
  const text = utf8.toString(encoding);
  const { entries, unnumbered } = /\.json$/i.test(file)
    ? { entries: readTaskMaster(text, tag), unnumbered: [] }
    : readChecklist(text);
  if (entries.length === 0)
    throw new ListFault(1, 'The list has no tasks. A task is a line such as "- [ ] Add a login".');

  const outline = outlineOf(entries);
  const tasks = tasksOf(outline);
  const entryOf = ({ id }: Task) => outline.find(id);
  const describe = (entry: Entry) => [`${entry.id}: ${entry.title}`, entry.details].filter(Boolean).join('\n');
  return {
    file,
    tasks,
    notes: unnumbered.length > 0 ? [`${file}: checkboxes with no id are not run (line ${unnumbered.join(', ')}).`] : [],
    request(task) {
      const tests = tasks.filter((each) => each.with === task.id).map((each) => describe(entryOf(each)));
      const above = outline.above(entryOf(task));
      return [
        describe(entryOf(task)),
        ...tests.map((test) => `First write this test, which the task makes pass. ${test}`),
        ...above.map((entry) => `It is part of ${describe(entry)}`),
        `This is from ${file}:${task.line}.`,
      ].join('\n\n');
    },
    marked(keys, isDone) {
      const chosen = tasks.filter(({ key }) => keys.includes(key)).map(entryOf);
      const isSettled = (entry: Entry) => chosen.includes(entry) || /done|skipped/.test(outline.stateOf(entry));
      const groups = chosen
        .flatMap(outline.above)
        .filter((group) => outline.isGroup(group) && (!isDone || outline.within(group).every(isSettled)));
      const marks = [...new Set([...chosen, ...groups])].filter(({ state }) => (state === 'done') !== isDone);
      let result = text;
      for (const { mark } of marks.sort((a, b) => b.mark.offset - a.mark.offset)) {
        result =
          result.slice(0, mark.offset) + (isDone ? mark.done : mark.open) + result.slice(mark.offset + mark.length);
      }
      return restore(Buffer.from(result, encoding));
    },
  };
}

/** How tasks lie within each other. */
function outlineOf(entries: Entry[]) {
  const byId = new Map<string, Entry>();
  for (const entry of entries) {
    const twin = byId.get(entry.id);
    if (twin) throw new ListFault(entry.line, `The id ${entry.id} is already used on line ${twin.line}.`);
    byId.set(entry.id, entry);
  }
  function find(id: string, from?: Entry): Entry {
    const entry = byId.get(id);
    if (entry) return entry;
    throw new ListFault(from?.line ?? 1, `${from?.id} depends on ${id}, but the list has no such task.`);
  }
  const above = ({ parent }: Entry): Entry[] => (parent === undefined ? [] : [find(parent), ...above(find(parent))]);
  const below = memoized((entry: Entry) => entries.filter(({ parent }) => parent === entry.id));
  /** One whose subtasks are all optional or tests is work in itself. */
  const isGroup = memoized((entry: Entry) =>
    below(entry).some(
      (each) => each.state !== 'skipped' && (!asksForTests(each) || asksForTests(entry) || !entry.details),
    ),
  );
  const within = (entry: Entry): Entry[] => [...(isGroup(entry) ? [] : [entry]), ...below(entry).flatMap(within)];
  const stateOf = (entry: Entry) =>
    [entry, ...above(entry).filter(isGroup)].find(({ state }) => state !== 'open')?.state ?? 'open';
  return { work: entries.filter((entry) => !isGroup(entry)), find, above, isGroup, within, stateOf };
}

type Outline = ReturnType<typeof outlineOf>;
type Graph = Map<Entry, Entry[]>;

/** What each task waits for: what it and the tasks around it name, and then the list's order, where that contradicts none of it. */
function graphOf({ work, find, above, within, isGroup }: Outline): Graph {
  const linked = (entry: Entry, kind: 'needs' | 'follows') => [
    ...entry[kind].flatMap((id) => (id === entry.parent ? [] : within(find(id, entry)))),
    ...above(entry).flatMap((outer) =>
      outer[kind].flatMap((id) => within(find(id, outer))).filter((each) => !within(outer).includes(each)),
    ),
  ];
  const graph: Graph = new Map(work.map((entry) => [entry, linked(entry, 'needs')]));
  refuseCycles(graph);
  for (const entry of work) {
    const waiting = new Set([entry]);
    for (const each of waiting) for (const [other, needs] of graph) if (needs.includes(each)) waiting.add(other);
    const before = new Set([...linked(entry, 'follows'), ...above(entry).filter((outer) => !isGroup(outer))]);
    for (const each of before)
      if (waiting.has(each)) for (const further of linked(each, 'follows')) before.add(further);
    graph.get(entry)?.push(...[...before].filter((each) => !waiting.has(each)));
  }
  return graph;
}

function refuseCycles(graph: Graph): void {
  const cleared = new Set<Entry>();
  function visit(entry: Entry, way: Entry[]): void {
    if (way.includes(entry)) {
      const cycle = [...way.slice(way.indexOf(entry)), entry].map(({ id }) => id).join(' → ');
      throw new ListFault(entry.line, `These tasks depend on each other in a cycle: ${cycle}.`);
    }
    if (!cleared.has(entry)) for (const need of graph.get(entry) ?? []) visit(need, [...way, entry]);
    cleared.add(entry);
  }
  for (const entry of graph.keys()) visit(entry, []);
}

function tasksOf(outline: Outline): Task[] {
  const { work, stateOf } = outline;
  const graph = graphOf(outline);
  const needsOf = (entry: Entry) => graph.get(entry) ?? [];
  const latestNeed = memoized((entry: Entry): number =>
    Math.max(entry.line, ...needsOf(entry).map((each) => latestNeed(each))),
  );
  const tests = work.filter(
    (entry) => stateOf(entry) === 'open' && asksForTests(entry) && latestNeed(entry) === entry.line,
  );
  const unfinished = work.filter((entry) => entry.state !== 'open' || stateOf(entry) === 'open');
  const pairs = new Map(tests.map((test) => [test, implementationOf(test, unfinished)]));
  /** Waiting for a task that will not run by itself means waiting for what that one waits for. */
  const standsFor = memoized((entry: Entry): Entry[] =>
    /done|skipped/.test(stateOf(entry)) || pairs.get(entry)
      ? [...new Set(needsOf(entry).flatMap((each) => standsFor(each)))]
      : [entry],
  );
  const words = work.map(({ title, details }) => `${title} ${details}`.replace(/\s+/g, ' '));
  return work.map((entry, index) => {
    const together = [entry, ...tests.filter((test) => pairs.get(test) === entry)];
    const twins = words.slice(0, index).filter((each) => each === words[index]).length;
    return {
      id: entry.id,
      key: createHash('sha256').update(`${twins} ${words[index]}`).digest('hex').slice(0, 12),
      title: entry.title,
      line: entry.line,
      state: stateOf(entry),
      needs: [...new Set(together.flatMap(needsOf).flatMap((each) => standsFor(each)))].map(({ id }) => id),
      with: pairs.get(entry)?.id,
      kind: kindAskedFor(entry),
      for_documents: asksForDocuments(entry),
      files: pathsIn(entry.title),
    };
  });
}

/** The tasks that can start now. */
export const readyIn = (tasks: Task[]) =>
  tasks.filter((task) => task.state === 'open' && task.needs.length === 0 && task.with === undefined);
