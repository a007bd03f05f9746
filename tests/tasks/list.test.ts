import { expect, test } from 'vitest';
import { readTaskList, readyIn } from '../../src/tasks/list.ts';
import { folderWith } from '../support/folders.ts';

function read(content, file = 'tasks.md', others = {}) {
  const root = folderWith({ [file]: content, ...others });
  return readTaskList({ project: root, root, home: '/store' }, file);
}

/** Each open task, with what it waits for or whose run it is part of. */
const planOf = ({ tasks }) =>
  Object.fromEntries(
    tasks
      .filter(({ state }) => state === 'open')
      .map((task) => [task.id, task.with ? `with ${task.with}` : task.needs.toSorted().join(' ')]),
  );
const keysOf = ({ tasks }, ...ids) => tasks.filter(({ id }) => ids.includes(id)).map(({ key }) => key);

const specKit = `# Tasks: Tips

## Format: \`[ID] [P?] [Story] Description\`

<!--
- [ ] T000 An example, in a comment
-->

## Phase 1: Setup

- [X] T001 Create the project
- [ ] T002 [P] Add rounding in src/round.js
- [ ] **T003** [P] Add currencies in src/currency.js
  - [ ] euros
  - [ ] yen

## Phase 2: User Story 1 - Tip (Priority: P1) 🎯 MVP

### Tests for User Story 1 ⚠️

- [ ] T004 [P] [US1] Contract test for the tip in tests/tip.test.js
- [ ] T005 [P] [US1] Integration test for a whole meal in tests/meal.test.js

### Implementation for User Story 1

- [ ] T006 [P] [US1] Implement tip() in src/tip.js
- [ ] T007 [P] [US1] Implement tax() in src/tax.js (depends on T002-T003, FR-001)
- [ ] T008 [US1] Implement total() in src/total.js

## Phase 3: Polish

- [ ] T009 [P] Add unit tests for rounding in tests/round.test.js
- [ ] T010 [P] Update README.md

\`\`\`md
- [ ] T011 An example, in code
\`\`\`

## Validation checklist
- [ ] Every story has a test
`;

test('spec-kit: phases go in turn, [P] tasks together, and a test written first goes with its code', () => {
  const list = read(specKit);
  expect(planOf(list)).toEqual({
    T002: '',
    T003: '',
    T004: 'with T006',
    T005: 'with T008',
    T006: 'T002 T003',
    T007: 'T002 T003',
    T008: 'T002 T003 T006 T007',
    T009: 'T008',
    T010: 'T008',
  });
  expect(readyIn(list.tasks).map(({ title }) => title)).toEqual([
    'Add rounding in src/round.js',
    'Add currencies in src/currency.js',
  ]);
  expect(list.request(list.tasks[2])).toMatch(/^T003: .*\n {2}- euros\n {2}- yen\n\nThis is from tasks.md:13\.$/);
  expect(list.request(list.tasks[5])).toMatch(/^T006: .*\n\nFirst write this test.* T004: Contract test/);
  expect(list.notes).toEqual(['tasks.md: checkboxes with no id are not run (line 40).']);
});

test.each([
  ['LF', (text) => Buffer.from(text)],
  ['CRLF and a byte order mark', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16, big-endian', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ['Latin-1', (text) => Buffer.from(`${text.replace(/[^\n -~]/g, '')}café`, 'latin1')],
])('a tick changes no other byte in a list saved with %s', (_, save) => {
  const list = read(save(specKit));
  expect(planOf(list)).toEqual(planOf(read(specKit)));
  expect(list.marked(keysOf(list, 'T004', 'T006'), true)).toEqual(save(specKit.replace(/\[ \](?= T00[46])/g, '[X]')));
  expect(list.marked(keysOf(list, 'T001'), false)).toEqual(save(specKit.replace('[X]', '[ ]')));
});

const kiro = `# Implementation Plan

- [ ] 1. Split bills
  - [x] 1.1 Parse amounts
    - _Requirements: 1.1, 1.2_

  - [-] 1.2 Share them out
  - [ ]* 1.3 Write property tests for sharing

- [ ] 2. Print receipts
  - One line a person
- [ ]* 2.1 Write unit tests for receipts
- [ ] 3. Export
- [ ] 3.1 As CSV
- [ ] 4. Checkpoint - wire it together
`;

test('Kiro: subtasks run in order, optional ones never, and the last of a group ticks it too', () => {
  const list = read(kiro);
  expect(planOf(list)).toEqual({ 1.2: '', 2: '1.2', 3.1: '1.2 2', 4: '3.1' });
  const ticked = list.marked(keysOf(list, '1.2'), true).toString();
  expect(ticked).toBe(kiro.replace('[ ] 1.', '[x] 1.').replace('[-]', '[x]'));
  expect(read(ticked).marked(keysOf(list, '1.2'), false).toString()).toBe(kiro.replace('[-]', '[ ]'));
});

const withWaves = (...waves) =>
  `${kiro}\n## Task Dependency Graph\n\n\`\`\`json\n{\n"waves": [\n${waves.map((tasks, id) => JSON.stringify({ id, tasks })).join(',\n')}\n]}\n\`\`\`\n`;

test("Kiro's waves replace the order, and a task in none keeps its place", () => {
  expect(planOf(read(withWaves(['1.2', '3.1'], ['2'])))).toEqual({ 1.2: '', 2: '1.2 3.1', 3.1: '', 4: '1.2 2 3.1' });
});

test('OpenSpec and plain checklists go in order, unless a task names a later one', () => {
  const openSpec = '## 1. Core\n- [ ] 1.1 Parse\n- [ ] 1.2 Share\n\n## 2. Docs\n- [ ] 2.1 Document sharing';
  expect(planOf(read(openSpec))).toEqual({ 1.1: '', 1.2: '1.1', 2.1: '1.2' });
  const plain = '* [ ] 2 people can share\n* [] Print (depends on 4)\n1. [x] Parse\n+ [ ] Round\n- [x](link)';
  expect(planOf(read(plain))).toEqual({ 1: '', 2: '1 4', 4: '1' });
});

test('a task keeps its key when others are added before it, and loses it when its words change', () => {
  const [before, after] = [read('- [ ] Round\n- [ ] Print'), read('- [ ] Parse\n- [x] Round\n- [ ] Print twice')];
  expect(after.tasks.map(({ key }) => before.tasks.findIndex((task) => task.key === key))).toEqual([-1, 0, -1]);
});

const task = (id, dependencies, more = {}) => ({ id, title: `Part ${id}`, status: 'pending', dependencies, ...more });
const tasks = [
  task(1, [], { status: 'done' }),
  task('2', ['1'], {
    details: 'In cents.',
    subtasks: [task(1, []), task(2, [1]), task(3, ['2.1'], { status: 'done' })],
  }),
  task(3, [2], { status: 'in-progress' }),
  task(4, [], { status: 'cancelled' }),
  task(5, [4]),
  task(6, [], { status: 'deferred' }),
  task(7, [6]),
];

test.each([
  ['one tag', { master: { tasks } }, {}],
  ['no tags', { tasks }, {}],
  ['the current tag', { master: { tasks: [] }, tips: { tasks } }, { 'state.json': '{"currentTag": "tips"}' }],
])('Task Master, with %s: only dependencies give the order', (_, data, others) => {
  const text = JSON.stringify(data, null, '\t');
  const list = read(text, 'tasks/tasks.json', others);
  expect(planOf(list)).toEqual({ 2.1: '', 2.2: '2.1', 3: '2.1 2.2', 5: '', 7: '6' });
  expect(list.request(list.tasks[1])).toContain('It is part of 2: Part 2\nIn cents.');
  expect(list.marked(keysOf(list, '3'), true).toString()).toBe(text.replace('in-progress', 'done'));
});

test.each([
  ['Write unit tests for the parser', 'tests', false],
  ['Crear test de servicio en `tests/test_plan.py`', 'tests', false],
  ['Add tip(), with a test in test/tip.test.js', 'feature', false],
  ['Create test database helper', 'feature', false],
  ['Write tests for tips and implement them', 'feature', false],
  ['Refactor split() into two', 'refactor', false],
  ['Extract the VAT number from an invoice', 'feature', false],
  ['Fix the lost cent', 'fix', false],
  ['Document the --tip option of src/cli.js', 'feature', true],
  ['Add a Tips section to README', 'feature', true],
  ['Update docs/usage.md', 'feature', true],
  ['Add retries as in docs/design.md', 'feature', false],
  ['Update the error message to list folders without proposal.md', 'feature', false],
  ['Update docs, help and shell completion', 'feature', false],
  ['Update README.md and src/cli.js', 'feature', false],
])('"%s" is of kind %s; only for documents: %s', (title, kind, for_documents) => {
  expect(read(`- [ ] ${title}`).tasks).toMatchObject([{ kind, for_documents }]);
});

test.each([
  ['# Notes\n\nNothing yet.', 'tasks.md:1: The list has no tasks.'],
  ['\n- [ ] T1 a\n- [ ] T2 b (depends on T9)', 'tasks.md:3: T2 depends on T9, but the list has no such task.'],
  [
    '- [ ] T1 a\n- [ ] T2 b (depends on T3)\n- [ ] T3 c (depends on T2)',
    'tasks.md:2: These tasks depend on each other in a cycle: T2 → T3 → T2.',
  ],
  ['- [ ] T1 a\n- [ ] T1 b', 'tasks.md:2: The id T1 is already used on line 1.'],
  [withWaves(['1.2'], ['9.9']), 'tasks.md:23: A wave names 9.9, but'],
  [withWaves(['1.2']).replace(']}\n```', '```'), 'tasks.md:20: The waves are not JSON'],
  ['{"tasks": [\n{"id": 1,\n"title" "a"}]}', 'tasks.json:3: This is not valid JSON: colon expected at "a".'],
  ['{"tasks": [\n{"id": 1, "title": "a"}]}', 'tasks.json:2: This task\'s "status" is missing'],
  [
    `{"tasks": [\n${JSON.stringify(task(1, [1]))}]}`,
    'tasks.json:2: These tasks depend on each other in a cycle: 1 → 1.',
  ],
  ['{"a": {"tasks": []}, "b": {"tasks": []}}', 'There are no tasks under the tag master. The file has: a, b.'],
])('a bad list is refused with its line: %#', (content, message) => {
  expect(() => read(content, content.startsWith('{') ? 'tasks.json' : 'tasks.md')).toThrow(message);
});
