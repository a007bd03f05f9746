import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Refusal } from '../../refusal.ts';
import { repositoryOf } from '../history/repository.ts';
import { type writeAtomically, writeDurably } from './durable.ts';
import { entryAt, textIn } from './lookup.ts';
import { removeTemporaries } from './owners.ts';
import { followLinks, isStateFile } from './paths.ts';
import { contains, type Project, projectStore } from './projects.ts';

const excludeLine = '**/.claude/*.local.md*';

/** Replaces `.claude/<name>` in one step, and keeps it out of `git status`. A link in its place is replaced too. */
export async function writeStateFile(
  place: Project,
  name: string,
  content: string,
  write: typeof writeAtomically = writeDurably,
): Promise<void> {
  const file = stateFile(place, name);
  if (file === undefined) {
    throw new Refusal(`.claude/${name} is not a state file inside the project. Make .claude a real folder there.`);
  }
  hideFromGit(place.project);
  const scratch = projectStore(place);
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  for (const folder of [scratch, dirname(file)]) removeTemporaries(folder);
  mkdirSync(dirname(file), { recursive: true });
  write(file, content, scratch);
}

/** The text of `.claude/<name>`, if that is a state file and no link. */
export function readStateFile(place: Project, name: string): string | undefined {
  const file = stateFile(place, name);
  return file !== undefined && entryAt(file)?.isFile() ? readFileSync(file, 'utf8') : undefined;
}

function stateFile(place: Project, name: string): string | undefined {
  const folder = followLinks(join(place.project, '.claude'));
  const allowed = name === basename(name) && isStateFile(`.claude/${name}`) && contains(place.project, folder);
  return allowed ? join(folder, name) : undefined;
}

function hideFromGit(root: string): void {
  const file = repositoryOf(root)?.excludeFile;
  if (file === undefined) return;
  const rules = textIn(file);
  if (rules.split(/\r?\n/).includes(excludeLine)) return;
  try {
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, `${rules === '' || rules.endsWith('\n') ? '' : '\n'}${excludeLine}\n`);
  } catch {
    // A repository that is read-only to us costs the user a line in `git status`, and no more.
  }
}
