import { type Branch, childOf, descendants, lineage, regionsAround, type State } from '../states.ts';

/** What may happen from some point on, if any guard may hold. It errs towards too much, never too little. */
export interface Reach {
  /** The states that may become active, each with the branch that first led there. */
  states: Map<State, Branch | undefined>;
  taken: Set<Branch>;
}

/** A state and those that are entered with it. */
export function opened(state: State): State[] {
  const inner = state.config.type === 'parallel' ? state.children : [childOf(state, state.config.initial) ?? []].flat();
  return [state, ...inner.flatMap(opened)];
}

const otherRegions = (region: State) => region.parent?.children.filter((other) => other !== region) ?? [];

/** The states that are active just after a branch is taken. Entering one region from outside starts the others. */
export function enteredBy({ from, to }: Branch): State[] {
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
export function reach(start: State[], allowed: (branch: Branch) => boolean): Reach {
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
export function routeTo(state: State, reached: Reach): string[] {
  const branch = reached.states.get(state);
  return branch ? [...routeTo(branch.from, reached), state.key] : [state.key];
}
