import { type Branch, childOf, descendants, lineage, regionsAround, type State } from '../chart.ts';
import type { Fault } from '../problems.ts';
import type { Phase } from '../workflow.ts';

type PhaseOf = (state: State) => Phase | undefined;

const around = (state: State) => [...lineage(state), ...alongside(state)];

function unreachable(root: State): Fault[] {
  const { states } = reach(opened(root), () => true);
  return descendants(root)
    .filter((state) => !states.has(state) && state.parent && states.has(state.parent))
    .map(({ key, at }) => ({ at, message: `"${key}" can never be reached. Lead a transition to it, or remove it.` }));
}

/** The other events may never be sent, so their branches do not count as a way to an ending. */
const movesOn = ({ trigger }: Branch) => trigger === 'completed' || trigger === 'always' || trigger === 'onDone';

function traps(root: State): Fault[] {
  const endings = root.children.filter((state) => state.config.type === 'final');
  const stuck = descendants(root)
    .filter((state) => state.children.length === 0 && state.config.type !== 'final')
    .map((state) => ({ state, ahead: reach(around(state), movesOn).states }))
    .filter(({ ahead }) => !endings.some((ending) => ahead.has(ending)));
  // The stuck state that can reach the fewest others is in the closed loop. Some of the rest only lead into it.
  const [core] = stuck.toSorted((a, b) => a.ahead.size - b.ahead.size);
  if (!core) return [];
  const keys = stuck.filter(({ state }) => core.ahead.has(state)).map(({ state }) => `"${state.key}"`);
  return [
    {
      at: core.state.at,
      message: `There is no way out of ${keys.join(', ')}, so a run would never end. Add a branch towards an ending.`,
    },
  ];
}

/** A branch that can lead back to itself through `allowed` ones alone, with the way round. */
function findLoop(root: State, allowed: (branch: Branch) => boolean) {
  const branches = descendants(root).flatMap((state) => state.branches);
  for (const branch of branches.filter(allowed)) {
    const reached = reach(enteredBy(branch), allowed);
    if (reached.taken.has(branch)) {
      return { at: branch.at, route: [branch.from.key, ...routeTo(branch.from, reached)].join(' → ') };
    }
  }
  return undefined;
}

function loops(root: State, phaseOf: PhaseOf): Fault[] {
  const instant = ({ trigger }: Branch) => trigger === 'always' || trigger === 'onDone';
  const spin = findLoop(root, instant);
  if (spin) {
    return [
      { at: spin.at, message: `${spin.route} is a cycle with no phase in it, which could spin for ever. Break it.` },
    ];
  }

  const runsAlone = (state: State) => /gate|children/.test(phaseOf(state)?.kind ?? '') || phaseOf(state)?.automatic;
  const unattended = (branch: Branch) => instant(branch) || [branch.from, ...descendants(branch.from)].some(runsAlone);
  const counts = (branch: Branch) => branch.actions.some((action) => action.type === 'nextIteration');
  const capped = (branch: Branch) =>
    branch.from.branches
      .slice(0, branch.from.branches.indexOf(branch))
      .some(({ trigger, guard }) => trigger === branch.trigger && guard?.type === 'outOfRounds');
  const loop =
    findLoop(root, (branch) => unattended(branch) && !capped(branch)) ??
    findLoop(root, (branch) => unattended(branch) && !counts(branch));
  const remedy = 'Leave it with the guard outOfRounds, and go round with the action nextIteration.';
  return loop
    ? [{ at: loop.at, message: `${loop.route} could loop for ever with no agent or person in it. ${remedy}` }]
    : [];
}

function races(writers: State[], phaseOf: PhaseOf): Fault[] {
  return writers.flatMap((writer, index) => {
    const rival = alongside(writer).find((other) => phaseOf(other)?.kind === 'gate' || writers.indexOf(other) > index);
    if (!rival) return [];
    const what = phaseOf(rival)?.kind === 'gate' ? 'the gate' : 'the writing phase';
    const message = `"${writer.key}" writes files in parallel with ${what} "${rival.key}". Put them in sequence, or narrow its "tools".`;
    return [{ at: writer.at, message }];
  });
}

function waysAroundGates(root: State, writers: State[], phaseOf: PhaseOf): Fault[] {
  const verified = childOf(root, 'verified');
  if (verified?.config.type !== 'final') return [];
  const ungated = ({ from, trigger }: Branch) => !(trigger === 'completed' && phaseOf(from)?.kind === 'gate');
  const faults = new Map<Branch | undefined, Fault>();
  // Children have gates of their own, which is enough for a run that writes nothing itself.
  const unchecked = (branch: Branch) =>
    ungated(branch) && !(branch.trigger === 'completed' && phaseOf(branch.from)?.children);
  for (const reached of [...writers.map((writer) => reach(around(writer), ungated)), reach(opened(root), unchecked)]) {
    const last = reached.states.get(verified);
    if (!reached.states.has(verified) || faults.has(last)) continue;
    const route = routeTo(verified, reached).join(' → ');
    const message = `${route} reaches "verified" without completing a gate. Lead it through a phase with "gate: true", or to another ending.`;
    faults.set(last, { at: last?.at ?? ['initial'], message });
  }
  return [...faults.values()];
}

/** What is wrong with the paths through a chart whose states are each sound. Any guard is taken as possibly true. */
export function flowFaults(root: State, phases: Phase[]): Fault[] {
  const byId = new Map(phases.map((phase) => [phase.id, phase]));
  const phaseOf = (state: State) => state.config.meta && byId.get(state.key);
  const writers = descendants(root).filter((state) => phaseOf(state)?.writes);
  const racing = races(writers, phaseOf);
  return [
    ...unreachable(root),
    ...traps(root),
    ...loops(root, phaseOf),
    ...(racing.length > 0 ? racing : waysAroundGates(root, writers, phaseOf)),
  ];
}

/** What may happen from some point on, if any guard may hold. It may include states that no run reaches, but omits none. */
interface Reach {
  /** The states that may become active, each with the branch that first led there. */
  states: Map<State, Branch | undefined>;
  taken: Set<Branch>;
}

/** A state and those that are entered with it. */
function opened(state: State): State[] {
  const inner = state.config.type === 'parallel' ? state.children : [childOf(state, state.config.initial) ?? []].flat();
  return [state, ...inner.flatMap(opened)];
}

const otherRegions = (region: State) => region.parent?.children.filter((other) => other !== region) ?? [];

/** The states that are active just after a branch is taken. Entering one region from outside starts the others. */
function enteredBy({ from, to }: Branch): State[] {
  if (!to) return [];
  const joined = regionsAround(to).filter((region) => region === from || !lineage(from).includes(region));
  return [...lineage(to), ...opened(to), ...joined.flatMap(otherRegions).flatMap(opened)];
}

/** Every state that can be active at the same time as this one, in another region. */
export function alongside(state: State): State[] {
  return regionsAround(state)
    .flatMap(otherRegions)
    .flatMap((region) => [region, ...descendants(region)]);
}

/** Follows the branches that are `allowed`. `onDone` is taken once a final state is reached, in every region. */
function reach(start: State[], allowed: (branch: Branch) => boolean): Reach {
  const states = new Map<State, Branch | undefined>(start.map((state) => [state, undefined]));
  const taken = new Set<Branch>();
  const finished = ({ config, children }: State): boolean =>
    config.type === 'parallel'
      ? children.every(finished)
      : children.some((child) => child.config.type === 'final' && states.has(child));

  // A Map's iterator also visits what is added on the way.
  for (const state of states.keys()) {
    const ending = state.config.type === 'final' ? lineage(state).filter(finished) : [];
    const branches = [
      ...state.branches.filter(({ trigger }) => trigger !== 'onDone'),
      ...ending.flatMap((group) => group.branches.filter(({ trigger }) => trigger === 'onDone')),
    ];
    for (const branch of branches.filter(allowed)) {
      taken.add(branch);
      for (const entered of enteredBy(branch)) if (!states.has(entered)) states.set(entered, branch);
    }
  }
  return { states, taken };
}

/** The keys of the states on the way to one that was reached. */
function routeTo(state: State, reached: Reach): string[] {
  const branch = reached.states.get(state);
  return branch ? [...routeTo(branch.from, reached), state.key] : [state.key];
}
