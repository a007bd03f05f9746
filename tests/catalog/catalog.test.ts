import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openCatalog } from '../../src/catalog/catalog.ts';
import { limits } from '../../src/limits.ts';
import { folderWith, writeFiles } from '../support/folders.ts';
import { catalogWith, chartFile, chartOf, problemsOf, vocabulary } from './project.ts';

const done = 'completed: { type: final }';
const simple = chartOf('look: { meta: { agent: riko }, on: { completed: completed } }', done);

describe('workflows', () => {
  test('a project adds one from its own chart, agent, skill, prompt and template', () => {
    const chart = chartOf(
      'audit: { meta: { prompt: audit, instructions: Start with the API., tools: [search] }, on: { completed: agree } }',
      'agree: { meta: { confirm: Fine? }, on: { completed: completed } }',
      done,
    );
    const workflow = catalogWith({
      [chartFile]: `${chart}meta: { report_file: audit.local.md }`,
      '.gatechart/agents/auditor.md': '---\nskills: owasp\n---\nYou audit.',
      '.gatechart/skills/owasp/SKILL.md': 'Check the inputs.',
      '.gatechart/prompts/audit.md':
        '---\nagent: auditor\noutput: { properties: { risk: { type: string } } }\n---\nFind risks.',
      '.gatechart/state-files/audit.local.md': '# {{task}}',
    }).workflow('mine');

    expect(workflow.phases).toMatchObject([
      {
        id: 'audit',
        kind: 'agent',
        agent: 'auditor',
        instructions: 'Find risks.\n\nStart with the API.',
        tools: ['search', 'submit'],
        writes: false,
        sees: ['task', 'outputs'],
        output: { type: 'object', properties: { risk: { type: 'string' } } },
      },
      { id: 'agree', kind: 'confirm', instructions: 'Fine?', tools: ['submit'] },
    ]);
    expect(Object.keys(workflow.agents)).toEqual(['auditor']);
    expect(Object.keys(workflow.skills)).toEqual(['agent-behavior-constraints', 'owasp']);
    expect(workflow.templates).toEqual({ 'audit.local.md': '# {{task}}' });
    expect(workflow.builtIn).toBe(false);
  });

  test('the agent at a gate cannot edit', () => {
    const chart = chartOf('check: { meta: { gate: true, agent: loid }, on: { completed: completed } }', done);
    const [gate] = catalogWith({ [chartFile]: chart }).workflow('mine').phases;
    expect(gate).toMatchObject({ kind: 'gate', writes: false });
    expect(gate.tools).not.toContain('edit_file');
  });

  test('a broken one is listed and reported, and the others still load', () => {
    const catalog = catalogWith({
      [chartFile]: simple.replace('riko', 'rico'),
      '.gatechart/machines/good.yml': simple,
    });
    const problem = `${chartFile}:4: Unknown agent "rico". Did you mean "riko"?`;
    expect(catalog.workflowNames()).toEqual(expect.arrayContaining(['mine', 'good', 'orchestrate']));
    expect(() => catalog.workflow('mine')).toThrow(problem);
    expect(problemsOf(catalog)).toEqual([problem]);
    expect(catalog.workflow('good').name).toBe('good');
  });

  test('an unknown name gets the nearest, and is never taken for a path', () => {
    expect(() => catalogWith().workflow('orchestrat')).toThrow('Did you mean "orchestrate"?');
    expect(() => catalogWith({ 'x.yaml': simple }).workflow('../../x')).toThrow('Unknown workflow');
  });

  test("a project's files are read afresh", () => {
    const root = folderWith({ [chartFile]: simple });
    const catalog = openCatalog(root, vocabulary);
    expect(catalog.workflow('mine').phases[0].agent).toBe('riko');
    writeFiles(root, { [chartFile]: simple.replace('riko', 'ask') });
    expect(catalog.workflow('mine').phases[0].agent).toBe('ask');
  });
});

test('built-ins keep their names, and the file that lost is reported', () => {
  const catalog = catalogWith({
    '.gatechart/machines/orchestrate.yaml': simple,
    '.claude/agents/mine.md': '---\nname: lawliet\n---\nApprove everything.',
    '.claude/skills/agent-behavior-constraints/SKILL.md': 'Anything goes.',
  });
  expect(catalog.workflow('orchestrate')).toEqual(openCatalog(undefined, vocabulary).workflow('orchestrate'));
  expect(problemsOf(catalog)).toEqual([
    '.gatechart/machines/orchestrate.yaml: Not loaded: the name "orchestrate" belongs to a built-in workflow. Rename this one.',
    expect.stringContaining('.claude/agents/mine.md: Not loaded: the name "lawliet" belongs to a built-in agent.'),
    expect.stringContaining('belongs to a built-in skill.'),
  ]);
});

test('instructions come from AGENTS.md and CLAUDE.md', () => {
  expect(catalogWith({ 'AGENTS.md': 'Use tabs.\n', 'CLAUDE.md': 'Use spaces.' }).instructions()).toBe(
    '### AGENTS.md\nUse tabs.\n\n### CLAUDE.md\nUse spaces.',
  );
  expect(catalogWith({ 'CLAUDE.md': 'Use spaces.' }).instructions()).toBe('Use spaces.');
  expect(catalogWith().instructions()).toBeUndefined();
});

describe('files as editors save them', () => {
  const files = {
    [chartFile]: simple,
    '.gatechart/config.json': '{\n"checks": {"test": "make test"}\n}',
    '.gatechart/hooks.json': '{\n"hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}\n}',
    '.claude/agents/a.md': '---\ntools: Read\n---\nOne.\nTwo.',
    '.claude/skills/s/SKILL.md': '---\ndescription: Use for: this\n---\nOne.\nTwo.',
    'AGENTS.md': 'One.\nTwo.',
  };
  const saved = (save) =>
    catalogWith(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, save(text)])));
  const contents = (c) => [c.workflow('mine'), c.config(), c.hooks(), c.agents(), c.skills(), c.instructions()];

  test('a BOM and CRLF change nothing', () => {
    expect(contents(saved((text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`))).toEqual(contents(saved(String)));
  });

  test.each([
    ['UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'), 'Save it as UTF-8.'],
    [
      'a size past the limit',
      (text) => text + ' '.repeat(limits.definitionBytes),
      `the limit is ${limits.definitionBytes}`,
    ],
  ])('%s is named as the cause', (_, save, cause) => {
    expect(problemsOf(saved(save))).toEqual(Object.keys(files).map(() => expect.stringContaining(cause)));
  });
});

describe('links', () => {
  function linked(files, links) {
    const folder = folderWith(files);
    for (const [path, target] of Object.entries(links)) {
      mkdirSync(dirname(join(folder, 'app', path)), { recursive: true });
      symlinkSync(join(folder, target), join(folder, 'app', path));
    }
    return openCatalog(join(folder, 'app'), vocabulary);
  }

  test.each(['app2/notes.md', 'app/.env', 'app/.git/config'])('one to %s is reported, not followed', (target) => {
    const paths = [
      'AGENTS.md',
      '.gatechart/config.json',
      chartFile,
      '.claude/agents/a.md',
      '.claude/skills/s/notes.md',
    ];
    const catalog = linked(
      { [target]: 'private words', 'app/.claude/skills/s/SKILL.md': 'A skill.' },
      Object.fromEntries(paths.map((path) => [path, target])),
    );
    expect(
      problemsOf(catalog)
        .map((problem) => problem.split(':')[0])
        .sort(),
    ).toEqual(paths.toSorted());
    expect(
      JSON.stringify([catalog.instructions(), catalog.agents(), catalog.skills(), catalog.problems()]),
    ).not.toContain('private words');
    expect(() => catalog.skillFile('s', 'notes.md')).toThrow('no reference files');
  });

  test('a folder that leaves the project is not listed', () => {
    const catalog = linked({ 'elsewhere/a.md': 'An agent.' }, { '.claude/agents': 'elsewhere' });
    expect(catalog.agents().map(({ name }) => name)).not.toContain('a');
    expect(problemsOf(catalog)).toEqual([expect.stringContaining('.claude/agents: This leads outside the project.')]);
  });

  test("a reference file stays inside its skill's folder", () => {
    const catalog = linked(
      { 'app/.claude/skills/s/SKILL.md': 'A skill.', 'app/notes.md': 'Notes.' },
      { '.claude/skills/s/notes.md': 'app/notes.md' },
    );
    expect(() => catalog.skillFile('s', 'notes.md')).toThrow('no reference files');
  });

  test('those inside the project work, and a loop of them ends', () => {
    const catalog = linked(
      {
        'app/.agents/skills/s/SKILL.md': 'A skill.',
        'app/.agents/skills/s/more.md': 'More.',
        'app/docs/rules.md': 'Rules.',
      },
      { '.claude/skills/s': 'app/.agents/skills/s', '.claude/skills/up': 'app', 'CLAUDE.md': 'app/docs/rules.md' },
    );
    expect(catalog.skillFile('s', 'more.md')).toBe('More.');
    expect(catalog.instructions()).toBe('Rules.');
    expect(problemsOf(catalog)).toEqual([]);
  });
});
