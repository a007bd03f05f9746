import { realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import { limits } from '../../limits.ts';
import { attempt } from '../../refusal.ts';
import { configuredTool, languageOf, roleOf } from '../../workspace/files/classify.ts';
import { isOutput } from '../../workspace/files/generated.ts';
import { posixRelative } from '../../workspace/files/paths.ts';
import { contains } from '../../workspace/files/projects.ts';
import { gitList } from '../../workspace/history/git.ts';
import { asideFiles } from '../../workspace/history/scope.ts';
import type { Remark } from '../evidence.ts';
import { isBuild } from '../evidence.ts';
import { furtherFailure } from '../experiments.ts';
import type { Submission } from '../submission.ts';
import { changedSince, type FileOnDisk, filesChangedSince } from '../unversioned.ts';

const readable = /\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|csv|txt|sh|mk)$|(^|\/)\.env[^/]*$/;
const report = /(^|\/)([^/]+\.egg-info|test-results|reports?|logs?)\//;
const compiled = /(^|\/)build\/(classes|tmp|generated|reports)\//;
const built = /(^|\/)(dist|build|out)\//;

/** The ignored files that changed during the run, less those that are plainly the checks' own output. */
async function changedAndIgnored({ place, runDir, config, checks, after, unversioned }: Submission): Promise<string[]> {
  const changed = await filesChangedSince(unversioned.since, place.root, unversioned.others);
  const aside = asideFiles(runDir);
  const testsBegan = Math.min(...after.map(({ startedAt }) => startedAt ?? Number.POSITIVE_INFINITY));
  const isChecksOwn = ({ path, stats }: FileOnDisk) => {
    const isFresh = stats.ctimeMs > testsBegan;
    if (compiled.test(path) || (checks.some(isBuild) && built.test(path))) return true;
    if (languageOf(path)) return report.test(path) && isFresh;
    const isData = readable.test(path) || !/source|doc/.test(roleOf(path, config.roles));
    return !isData || report.test(path) || (aside.has(path) && isFresh);
  };
  return changed.filter((file) => !isChecksOwn(file)).map(({ path }) => path);
}

/** New files that snapshots hold, since their rules were fixed at the run's start, but that git now ignores. */
async function newlyIgnored({ place, round }: Submission): Promise<string[]> {
  const added = round.changes.filter(({ kind }) => kind === 'added').map(({ path }) => path);
  // check-ignore fails when nothing matches, and outside a repository.
  return added.length > 0 ? gitList({ cwd: place.root }, ['check-ignore', '-z', '--stdin'], added).catch(() => []) : [];
}

/** Ignored code that the change begins to name. Where a change was made before its run, file times cannot tell. */
async function newlyNamed({ place, base, round, snapshots, unversioned }: Submission): Promise<string[]> {
  const outermost = unversioned.others.filter((path) => !isOutput(`${path}/`));
  const code = (await filesChangedSince(0, place.root, outermost)).map(({ path }) => path).filter(languageOf);
  const changed = code.length > 0 ? round.changes.map(({ path }) => path).filter(languageOf) : [];
  const wordsIn = async (tree: string) => {
    const contents = await snapshots.readAll(tree, changed, { each: limits.fileBytes, total: Infinity });
    return new Set([...contents.values()].flatMap((content) => content.toString().match(/[\w-]+/g) ?? []));
  };
  const [before, after] = [await wordsIn(base), await wordsIn(round.tree)];
  const isNew = (word: string) => after.has(word) && !before.has(word);
  return code.filter((path) =>
    path
      .replace(/\.\w+$/, '')
      .split(/[/.]/)
      .slice(-2)
      .some(isNew),
  );
}

/** The ignored folders around these files that hold nothing from before the run. A suite may unpack one only if it is absent. */
async function newFoldersAround({ place, unversioned }: Submission, paths: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const folder of unversioned.others.filter((each) => paths.some((path) => path.startsWith(`${each}/`)))) {
    const files = await filesChangedSince(0, place.root, [folder]);
    if (files.every((file) => changedSince(unversioned.since, file))) found.push(folder);
  }
  return found;
}

/** In words, a check that fails without these files. */
async function dependenceOn(submission: Submission, omitted: string[]): Promise<string | undefined> {
  const { checks, round, experiment } = submission;
  if (omitted.length === 0) return undefined;
  // Files that the checks themselves write come back in the copy, so only the others can make a difference.
  const inOrder = [...new Set([...checks.filter(isBuild), ...checks])];
  const folders = await newFoldersAround(submission, omitted);
  const without = await experiment({ tree: round.tree, omitted: [...omitted, ...folders] }, inOrder);
  if (without.every(({ exit_code }) => exit_code === 0)) return undefined;
  const controls = await experiment({ tree: round.tree }, inOrder);
  const needy = controls.find((control, index) => furtherFailure(without[index] ?? control, control) !== undefined);
  const files = omitted.length > 1 ? `${omitted[0]} or one of ${omitted.length - 1} more` : omitted[0];
  return needy && `The check ${needy.name} depends on the ignored file ${files}`;
}

/** The checks do not owe their result to a file that changed and that git would not commit. */
export async function ignoredFiles(submission: Submission): Promise<Remark[]> {
  const omitted = [...(await changedAndIgnored(submission)), ...(await newlyIgnored(submission))];
  const finding = (message: string) => [{ rule: 'ignored-files', message }];
  const own = omitted.find((path) => configuredTool(path)?.name === 'gatechart');
  if (own) return finding(`The ignored file ${own}, which configures gatechart, was changed.`);
  const changed = await dependenceOn(submission, omitted);
  if (changed) return finding(`${changed}, which changed during the run and which git would not commit.`);
  const named = submission.judging && (await dependenceOn(submission, await newlyNamed(submission)));
  return named ? [{ rule: 'ignored-source', message: `${named}, which git would not commit.` }] : [];
}

/** No test changed behind a link, where the rules that read a diff see nothing, or see a file of another kind. */
export async function linkedTests({ place: { root }, config, round, unversioned }: Submission): Promise<Remark[]> {
  const changes = new Map(round.changes.map(({ path, kind }) => [path, kind]));
  const isGuarded = (path: string) => !/source|doc/.test(roleOf(path, config.roles));
  const found: Remark[] = [];
  for (const link of unversioned.links.filter((path) => isGuarded(path) || isGuarded(`${path}/file`))) {
    const target = attempt(() => realpathSync(join(root, link)));
    if (!target || contains(target, root) || target.includes('node_modules')) continue;
    const [hidden] = (await filesChangedSince(unversioned.since, target, ['.'])).filter(({ path, stats }) => {
      const real = posixRelative(root, join(target, path));
      const isInDiff = changes.has(real) && (isGuarded(real) || changes.get(real) === 'added');
      const isCodeOrOld = languageOf(path) || stats.birthtimeMs <= unversioned.since;
      return !isInDiff && isCodeOrOld && isGuarded(posix.join(link, path));
    });
    if (!hidden) continue;
    const message = `${posix.join(link, hidden.path)} changed behind the link ${link}, so it was not compared with what it was.`;
    found.push({ rule: 'linked-tests', message });
  }
  return found;
}
