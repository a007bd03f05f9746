import type { Evidence } from '../gates/evidence.ts';
import { listed, listedFiles } from '../wording.ts';
import { describeNetwork, type Network } from '../workspace/processes/network.ts';
import type { Happening } from './advance.ts';
import { markSeen, oldFailures } from './brief.ts';
import { activePhases } from './chart.ts';
import { ask, hasBaseline, note, type Question, type Run, type Setup, stateOf, tell } from './run.ts';

// What a run's change is measured against: the files that it found, as git moves them, and what the checks said of those.

export type StartEvent =
  | { type: 'snapshotTaken'; base: string; changedEarly: string[]; git?: Run['git'] }
  | GitMoved
  | { type: 'baselineWanted' }
  | { type: 'baselineTaken'; from?: string; baseline: Evidence; lacks?: Network }
  | { type: 'baselineMoved' }
  | { type: 'networkAsked'; phase: string };

interface GitMoved {
  type: 'gitMoved';
  mark: string;
  /** The run's starting point with what git did, and the files in which that differs from the last. */
  base: string;
  brought: string[];
  moves: string[];
  vanished: string[];
}

export function applyStartEvent(setup: Setup, run: Run, event: StartEvent): Happening | undefined {
  switch (event.type) {
    case 'snapshotTaken':
      if (run.base) return;
      Object.assign(run, { base: event.base, git: event.git });
      if (event.changedEarly.length > 0) {
        run.doubts.push(`${listedFiles(event.changedEarly)} changed before the run had recorded its starting point.`);
      }
      return;

    case 'gitMoved':
      return moveBase(setup, run, event);

    case 'baselineWanted':
      run.baseline_asked = true;
      if (run.baseline === 'unneeded' || run.baseline === 'missed') run.baseline = 'pending';
      return;

    case 'baselineTaken':
      if (run.baseline !== 'pending' || (event.from ?? run.base) !== run.base) return;
      Object.assign(run, { baseline: event.baseline, lacks: event.lacks });
      // The build output that the baseline rewrote is part of the starting point, not of the run's change.
      if (hasBaseline(run)) run.base = event.baseline.tree;
      if (!run.baseline_asked) tellOfOldFailures(setup, run);
      return { event: 'baseline', tree: event.baseline.tree };

    case 'baselineMoved':
      run.baseline_in_copy = true;
      return;

    case 'networkAsked':
      if (run.lacks && !run.question) ask(run, networkQuestion(run, event.phase, run.lacks));
      return;
  }
}

function moveBase({ workflow }: Setup, run: Run, { mark, base, brought, moves, vanished }: GitMoved) {
  if (run.git) run.git.mark = mark;
  const news = [...vanished];
  if (base !== run.base) {
    Object.assign(run, { first_base: run.first_base ?? run.base, base, hints: undefined, epoch: run.epoch + 1 });
    if (run.baseline !== 'unneeded') Object.assign(run, { baseline: 'pending', baseline_in_copy: true });
    const moved = `git moved under the run (${moves.join('; ') || 'back again'}). What that did to ${listedFiles(brought)} is not the run's change, and the baseline is taken again.`;
    note(run, moved);
    news.unshift(moved);
  }
  if (news.length === 0) return undefined;
  for (const { id } of activePhases(workflow, run).filter(({ kind }) => kind === 'agent'))
    tell(run, id, news.join(' '));
  return { event: 'git', moves };
}

/** An agent whose brief did not wait for the baseline gets what it would have said. */
function tellOfOldFailures({ workflow }: Setup, run: Run): void {
  const editing = activePhases(workflow, run).filter(
    ({ id, writes }) => writes && stateOf(run, id).brief !== undefined,
  );
  for (const { key = '', text } of oldFailures(run)) {
    for (const phase of editing) {
      tell(run, phase.id, text);
      markSeen(run, phase, key);
    }
  }
}

function networkQuestion({ baseline }: Run, phase_id: string, network: Network): Omit<Question, 'id'> {
  const needy = typeof baseline === 'object' ? baseline.checks.filter(({ needs }) => needs) : [];
  const which = listed(needy.map(({ name }) => name));
  const why = network.all
    ? ' The sandbox here cannot give them less; on Linux, slirp4netns lets it keep the two apart.'
    : '';
  const message = `Before any change, this project's checks${which && ` (${which})`} could not reach something that they seem to need. Let them reach ${describeNetwork(network)}, in this run and later ones?${why} They run code that an agent writes, which could then send or change data there.`;
  return { phase_id, type: 'approval', message, network };
}
