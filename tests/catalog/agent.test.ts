import { expect, test } from 'vitest';
import { catalogWith, problemsOf, vocabulary } from './project.ts';

const named = (catalog, name) => catalog.agents().find((agent) => agent.name === name);
const agentWith = (head) => named(catalogWith({ '.claude/agents/a.md': `---\n${head}\n---\nBe careful.\n` }), 'a');
const everyTool = Object.keys(vocabulary.tools);

test('an agent written for Claude Code loads from a nested folder, under its own name', () => {
  const head =
    'name: critic\ndescription: Use for: reviews\ntools: Read, Grep, Glob, WebFetch, TodoWrite, mcp__db__query\nmodel: opus\ncolor: red';
  const catalog = catalogWith({
    '.claude/agents/quality/x.md': `---\n${head}\n---\nOne.\n\n---\nTwo.`,
    '.claude/agents/README.md': '# Agents',
  });
  expect(named(catalog, 'critic')).toEqual({
    name: 'critic',
    description: 'Use for: reviews',
    tier: 'strategic',
    tools: ['read_files', 'search', 'submit'],
    web: true,
    skills: ['agent-behavior-constraints'],
    prompt: 'One.\n\n---\nTwo.',
  });
  expect(named(catalog, 'README')).toBeUndefined();
  expect(problemsOf(catalog)).toEqual([]);
});

test.each([
  ['tools: [Read, Edit]', ['read_files', 'edit_file', 'submit']],
  ['description: a: b\ntools:\n- Read\n- write_file', ['read_files', 'write_file', 'submit']],
  ['tools: read bash', ['read_files', 'run_command', 'run_checks', 'submit']],
  ['tools: [Read, Grep', ['read_files', 'search', 'submit']],
  ['tools: []', ['submit']],
  ['allowed-tools: Read', ['read_files', 'submit']],
  ['tools: *', everyTool],
  ['model: inherit', everyTool],
  ['tools: Read, Bash\ndisallowedTools: Bash', ['read_files', 'submit']],
  ['disallowedTools: Write, Edit', ['read_files', 'search', 'run_command', 'run_checks', 'ask_user', 'submit']],
])('%j gives the tools that its author meant', (head, tools) => {
  expect(agentWith(head).tools).toEqual(tools);
});

test('Bash limited to some programs does not become a shell', () => {
  expect(agentWith('tools: Bash(git diff:*), Bash(git log:*), Bash(jq *)').programs).toEqual(['git', 'jq']);
  expect(agentWith('tools: Bash(git:*), Bash').programs).toBeUndefined();
});

test.each([
  ['model: sonnet', 'execution'],
  ['model: claude-opus-5-6', 'strategic'],
  ['model: opus\ntier: execution', 'execution'],
])('%j means the %s tier', (head, tier) => {
  expect(agentWith(head).tier).toBe(tier);
});

test("a name that reads as a path gives way to the file's", () => {
  expect(agentWith('name: ../../elsewhere').prompt).toBe('Be careful.');
});

test('a comment above the front matter does not hide it', () => {
  const catalog = catalogWith({ '.claude/agents/a.md': '<!-- MIT -->\n\n---\ntools: Read\n---\nRead.' });
  expect(named(catalog, 'a').tools).toEqual(['read_files', 'submit']);
});

test('one broken file never hides the others', () => {
  const catalog = catalogWith({
    '.gatechart/agents/a.md': '---\nname: a\ntier: strategc\n---\n',
    '.gatechart/agents/b.md': '---\nname: b\nYou forgot something.',
    '.gatechart/agents/c.md': 'Fine.',
  });
  expect(named(catalog, 'c').prompt).toBe('Fine.');
  expect(problemsOf(catalog)).toEqual([
    '.gatechart/agents/a.md:3: Unknown tier "strategc". Did you mean "strategic"?',
    '.gatechart/agents/b.md:1: The front matter never ends. Close it with a line of ---.',
  ]);
});

test('a likely slip in a tool or skill is reported, though the agent loads', () => {
  const catalog = catalogWith({
    '.gatechart/agents/a.md': '---\ntools: [serch, WebSearch]\nskills: [team-decison, from-my-home]\n---\n',
  });
  expect(named(catalog, 'a')).toMatchObject({ tools: ['submit'], skills: ['agent-behavior-constraints'] });
  expect(problemsOf(catalog)).toEqual([
    '.gatechart/agents/a.md: Unknown tool "serch". Did you mean "search"?',
    '.gatechart/agents/a.md: Unknown skill "team-decison". Did you mean "team-decision"?',
  ]);
});

test('.gatechart wins a name over .claude', () => {
  const catalog = catalogWith({ '.gatechart/agents/a.md': 'Ours.', '.claude/agents/a.md': 'Theirs.' });
  expect(named(catalog, 'a').prompt).toBe('Ours.');
  expect(problemsOf(catalog)).toEqual([expect.stringContaining('belongs to .gatechart/agents/a.md')]);
});
