import { expect, test } from 'vitest';
import { catalogWith } from './project.ts';

const files = {
  '.claude/skills/docs/pdf/SKILL.md':
    '---\ndescription: >\n  Fills\n  forms.\nallowed-tools: Bash(python *)\n---\nUse pypdf.\n',
  '.claude/skills/docs/pdf/references/forms.md': 'Fields.',
  '.claude/skills/docs/pdf/server.key': 'private',
  '.claude/skills/docs/pdf/.env': 'private',
  '.claude/skills/docs/notes.md': 'Not part of the skill.',
};

test('a skill is named for its folder, and lists its reference files but no secret', () => {
  expect(catalogWith(files).skills()).toContainEqual({
    name: 'pdf',
    description: 'Fills forms.',
    body: 'Use pypdf.',
    references: ['references/forms.md'],
  });
});

test('reference files can be read, built-in ones too', () => {
  const catalog = catalogWith(files);
  expect(catalog.skillFile('pdf', './references/forms.md')).toBe('Fields.');
  expect(catalog.skillFile('task-classification', 'references/examples.md')).toContain('| trivial |');
});

test.each(['../notes.md', '.env', 'server.key', '/references/forms.md', 'references'])(
  '%s is not a reference file',
  (path) => {
    expect(() => catalogWith(files).skillFile('pdf', path)).toThrow(/Unknown reference file.*references\/forms\.md/);
  },
);

test('an unknown skill gets the nearest name', () => {
  expect(() => catalogWith(files).skillFile('pfd', 'x')).toThrow('Unknown skill "pfd". Did you mean "pdf"?');
});
