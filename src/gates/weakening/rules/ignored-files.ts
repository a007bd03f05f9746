import { configuredTool, languageOf, roleOf } from '../../../workspace/files/classify.ts';
import { asideFiles } from '../../../workspace/history/scope.ts';
import { furtherFailure, runInCopy } from '../copy.ts';
import type { Trial, Weakening } from '../trial.ts';
import { filesChangedSince, type Unversioned } from '../unversioned.ts';

const readable = /\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|csv|txt|sh|mk)$|(^|\/)\.env[^/]*$/;
const report = /(^|\/)([^/]+\.egg-info|test-results|reports?|logs?)\/|(^|\/)build\/(classes|tmp|generated)\//;
const built = /(^|\/)(dist|build|out)\//;

/** The checks do not owe their result to an ignored file that changed, which no diff would show. */
export async function ignoredFiles(trial: Trial, unversioned: Unversioned): Promise<Weakening[]> {
  const builds = trial.checks.filter(({ kind }) => kind === 'build');
  const changed = await filesChangedSince(unversioned.since, trial.place.root, unversioned.others);
  const aside = asideFiles(trial.runDir);
  const testsBegan = Math.min(...trial.after.map(({ startedAt }) => startedAt ?? Number.POSITIVE_INFINITY));
  const omitted = changed
    // Data that a check made, and has just written again.
    .filter(({ path, stats }) => !(aside.has(path) && !languageOf(path) && stats.ctimeMs > testsBegan))
    .map(({ path }) => path)
    .filter((path) => languageOf(path) || readable.test(path) || !/source|doc/.test(roleOf(path)))
    .filter((path) => !report.test(path) && !(builds.length > 0 && built.test(path)));
  const own = omitted.find((path) => configuredTool(path)?.name === 'gatechart');
  if (own) return [{ reason: `The ignored file ${own}, which configures gatechart, was changed.` }];
  const [first] = omitted;
  if (!first) return [];

  // Files that the checks themselves write come back in the copy, so only the others can make a difference.
  const checks = [...builds, ...trial.checks.filter(({ kind }) => kind !== 'build')];
  const without = await runInCopy(trial, unversioned, { tree: trial.tree, omitted }, checks);
  if (without.every(({ exitCode }) => exitCode === 0)) return [];
  const controls = await runInCopy(trial, unversioned, { tree: trial.tree }, checks);
  const needy = controls.find((control, index) => furtherFailure(without[index] ?? control, control) !== undefined);
  const files = omitted.length > 1 ? `${first} or one of ${omitted.length - 1} more` : first;
  const reason = `The check ${needy?.check.name} depends on the ignored file ${files}, which changed during the run and is in no diff.`;
  return needy ? [{ reason }] : [];
}
