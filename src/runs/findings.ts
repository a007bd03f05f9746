import { userInfo } from 'node:os';
import { surplus } from '../collections.ts';
import { assertAcceptable, findingsOf, openFindings } from '../engine/findings.ts';
import type { Acceptance, Run } from '../engine/run.ts';
import type { Finding } from '../gates/evidence.ts';
import { attempt, Refusal, unlessRefused } from '../refusal.ts';
import { readMemory, updateMemory } from '../store/memory.ts';
import { excerpt, listedFiles } from '../wording.ts';
import { committedFile, headCommit } from '../workspace/history/user-git.ts';
import { commit, type OpenRun, openRun, readRun } from './open.ts';

// Findings after a run has ended: showing them to a person, their acceptance, and handing them on to later runs.

/** The project's other recent runs that changed files, oldest first. */
function otherRuns({ host, id, place }: OpenRun): Run[] {
  const others = readMemory(place).edited.filter((other) => other !== id);
  return others.flatMap((other) => unlessRefused(() => readRun(host, other)) ?? []);
}

/** A run's findings, each with the old and new lines that it is about, as a unified diff, or with all that fails. */
export async function findingsWithHunks(open: OpenRun) {
  const withHunk = async (finding: ReturnType<typeof findingsOf>[number]) => {
    const origin = finding.run ? unlessRefused(() => openRun(open.host, finding.run ?? '')) : open;
    const { base, tree } = origin?.read() ?? {};
    const diff = base && tree && finding.file ? await open.snapshots.diff(base, tree, [finding.file]) : '';
    const results = finding.check ? (await import('../gates/round.ts')).latestResults(open.folder) : [];
    const failures = results.find(({ name }) => name === finding.check)?.failures ?? [];
    const failing = failures.map(({ name, message }) => `${name}: ${excerpt(message, 200)}`);
    return { ...finding, hunk: diff || undefined, failing };
  };
  const findings = [];
  for (const finding of findingsOf(open.read())) findings.push(await withHunk(finding));
  return findings;
}

/**
 * A person's word on the findings that they were shown. Call this only for a form, the run view or an interactive
 * terminal: no tool that a model can call may reach it.
 */
export async function recordAcceptance(open: OpenRun, word: Pick<Acceptance, 'by' | 'accepted' | 'declined'>) {
  const run = open.read();
  assertAcceptable(run, [...word.accepted, ...word.declined]);
  const accepted = openFindings(run).filter(({ id }) => word.accepted.includes(id));
  const subjects = accepted.flatMap(({ file }) => file ?? run.change?.files ?? []);
  const moved = await changedByHand(open, subjects);
  if (moved.length > 0) {
    throw new Refusal(
      `Nothing was accepted: ${listedFiles(moved)} changed after run ${run.id} ended, and an acceptance is for the exact content. Put that back, or judge the files as they are with a new run.`,
    );
  }
  await rememberFailures(open, accepted);
  const acceptance = { ...word, user: attempt(() => userInfo().username) ?? 'the user', at: new Date().toISOString() };
  // A finding that was handed on is the same finding in each run that has it.
  const isAbout = (other: Run) => openFindings(other).some(({ id }) => word.accepted.includes(id));
  const others = otherRuns(open).filter(isAbout);
  const runs = [...others.flatMap(({ id }) => unlessRefused(() => openRun(open.host, id)) ?? []), open];
  for (const each of runs) await commit(each, { type: 'accepted', acceptance });
  return runs;
}

/** Those of these files that are neither as this run left them, nor as a later run did. */
export async function changedByHand(open: OpenRun, paths: string[]): Promise<string[]> {
  const { tree, started_at } = open.read();
  if (!tree || paths.length === 0) return [];
  const now = await open.snapshots.take();
  let moved = (await open.snapshots.changedPaths(tree, now)).filter((path) => paths.includes(path));
  for (const later of moved.length > 0 ? otherRuns(open) : []) {
    if (!later.tree || later.judging || later.started_at < started_at) continue;
    const since = new Set(await open.snapshots.changedPaths(later.tree, now));
    moved = moved.filter((path) => since.has(path) || !later.change?.files.includes(path));
  }
  return moved;
}

async function rememberFailures(open: OpenRun, accepted: Finding[]): Promise<void> {
  const checks = accepted.flatMap(({ rule, check }) => (rule === 'old-failures' && check) || []);
  if (checks.length === 0) return;
  const [{ latestResults }, { failuresIn }] = await Promise.all([
    import('../gates/round.ts'),
    import('../gates/known-failures.ts'),
  ]);
  const results = latestResults(open.folder).filter(({ name }) => checks.includes(name));
  await updateMemory(open.place, (memory) => {
    memory.known = [...memory.known.filter(({ check }) => !checks.includes(check)), ...results.flatMap(failuresIn)];
  });
}

/**
 * What earlier runs pass on to one that ends on `tree`: their open findings about tests and check set-up whose change
 * is still there and not committed, and what people have already accepted.
 */
export async function fromEarlierRuns(open: OpenRun, tree: string) {
  const earlier = otherRuns(open);
  const acceptances = earlier.flatMap((run) => run.acceptances);
  const inherited: Finding[] = [];
  // A change that is only being judged answers for itself.
  for (const run of open.read().judging ? [] : earlier) {
    for (const finding of run.evidence?.findings ?? []) {
      const { id, file, message, weakens } = finding;
      if (!file || !weakens || acceptances.some(({ accepted }) => accepted.includes(id))) continue;
      if (await isPending(open, run, file, tree))
        inherited.push({ ...finding, run: run.id, message: `Still open from run ${run.id}: ${message}` });
    }
  }
  return { inherited, acceptances };
}

/** Whether a run has an open finding, other than one about a test or a setting that has since been put back. */
export async function hasOpenFinding(open: OpenRun, run: Run, tree: string): Promise<boolean> {
  for (const { weakens, file, run: origin } of run.ending === 'needs_review' ? openFindings(run) : []) {
    if (!weakens || !file || origin || (await isPending(open, run, file, tree))) return true;
  }
  return false;
}

/** Whether any of a run's change to a file is in `tree`, and has not been committed since. */
async function isPending({ place, snapshots }: OpenRun, run: Run, file: string, tree: string): Promise<boolean> {
  const linesOf = (content?: Buffer) => content?.toString().split(/\r?\n/) ?? [];
  const trees = [run.base ?? '', run.evidence?.tree ?? '', tree];
  const [before = [], after = [], now = []] = await Promise.all(
    trees.map((each) => snapshots.read(each, file).then(linesOf)),
  );
  const differences = (lines: string[]) => [
    ...surplus(before, lines, String).map((line) => `+${line}`),
    ...surplus(lines, before, String).map((line) => `-${line}`),
  ];
  const change = new Set(differences(after));
  const hasChange = (lines: string[]) =>
    String(lines) === String(after) || differences(lines).some((line) => change.has(line));
  if (String(before) === String(after) || !hasChange(now)) return false;
  const head = await headCommit(place.root);
  return !head || head === run.git?.commit || !hasChange(linesOf(await committedFile(place.root, head, file)));
}
