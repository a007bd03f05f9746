import { posix } from 'node:path';
import * as z from 'zod';
import { Refusal } from '../refusal.ts';
import { Name, Prose, parseLoosely, splitFrontMatter, validate } from './documents.ts';
import { unknown } from './problems.ts';
import { listFiles, readSource, type Source } from './sources.ts';

export const Skill = z.object({
  name: z.string(),
  description: z.string(),
  body: z.string(),
  /** The other files in its folder, by relative path. */
  references: z.array(z.string()),
});
export type Skill = z.infer<typeof Skill>;

const FrontMatter = z.object({ name: Name, description: Prose, every_agent: z.boolean().default(false) });

export interface SkillFile {
  name: string;
  skill: Skill;
  source: Source;
  /** Every agent gets it, whether it asks or not. */
  everyAgent: boolean;
}

function referencesOf({ origin, file }: Source): string[] {
  const folder = posix.dirname(file);
  const { files } = listFiles(origin, folder, { confined: true });
  return files.filter((path) => path !== file).map((path) => path.slice(folder.length + 1));
}

export function readSkill(source: Source, folderName: string): SkillFile {
  const { head, body } = splitFrontMatter(source);
  const { name = folderName, description = '', every_agent } = validate(parseLoosely(head), FrontMatter);
  return {
    name,
    skill: { name, description, body, references: referencesOf(source) },
    source,
    everyAgent: every_agent,
  };
}

export function readReference({ skill, source }: SkillFile, path: string): string {
  const reference = posix.normalize(path);
  if (reference !== 'SKILL.md' && !skill.references.includes(reference)) {
    throw new Refusal(
      skill.references.length > 0
        ? unknown('reference file', path, skill.references)
        : `The skill "${skill.name}" has no reference files.`,
    );
  }
  return readSource(source.origin, posix.join(posix.dirname(source.file), reference)).text;
}
