import { configuredTool, languageOf, roleOf } from '../../workspace/files/classify.ts';
import { asideFiles } from '../../workspace/history/scope.ts';
import type { Remark } from '../evidence.ts';
import { furtherFailure } from '../experiments.ts';
import { buildsAmong, type Submission } from '../submission.ts';
import { filesChangedSince } from '../unversioned.ts';

const readable = /\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|csv|txt|sh|mk)$|(^|\/)\.env[^/]*$/;
const report = /(^|\/)([^/]+\.egg-info|test-results|reports?|logs?)\/|(^|\/)build\/(classes|tmp|generated)\//;
const built = /(^|\/)(dist|build|out)\//;

/** The checks do not owe their result to an ignored file that changed, which no diff would show. */
export async function ignoredFiles(submission: Submission): Promise<Remark[]> {
  const { place, runDir, config, checks, round, after, unversioned, experiment } = submission;
  const builds = buildsAmong(checks);
  const changed = await filesChangedSince(unversioned.since, place.root, unversioned.others);
  const aside = asideFiles(runDir);
  const testsBegan = Math.min(...after.map(({ startedAt }) => startedAt ?? Number.POSITIVE_INFINITY));
  const omitted = changed
    // Data that a check made, and has just written again.
    .filter(({ path, stats }) => !(aside.has(path) && !languageOf(path) && stats.ctimeMs > testsBegan))
    .map(({ path }) => path)
    .filter((path) => languageOf(path) || readable.test(path) || !/source|doc/.test(roleOf(path, config.roles)))
    .filter((path) => !report.test(path) && !(builds.length > 0 && built.test(path)));
  const finding = (message: string) => [{ rule: 'ignored-files', message }];
  const own = omitted.find((path) => configuredTool(path)?.name === 'gatechart');
  if (own) return finding(`The ignored file ${own}, which configures gatechart, was changed.`);
  if (omitted.length === 0) return [];

  // Files that the checks themselves write come back in the copy, so only the others can make a difference.
  const inOrder = [...new Set([...builds, ...checks])];
  const without = await experiment({ tree: round.tree, omitted }, inOrder);
  if (without.every(({ exit_code }) => exit_code === 0)) return [];
  const controls = await experiment({ tree: round.tree }, inOrder);
  const needy = controls.find((control, index) => furtherFailure(without[index] ?? control, control) !== undefined);
  if (!needy) return [];
  const files = omitted.length > 1 ? `${omitted[0]} or one of ${omitted.length - 1} more` : omitted[0];
  return finding(
    `The check ${needy.name} depends on the ignored file ${files}, which changed during the run and is in no diff.`,
  );
}
