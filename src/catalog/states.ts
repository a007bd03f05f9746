import { type Chart, ChartEvent, type StateConfig } from './chart.ts';
import type { KeyPath } from './problems.ts';

/** A chart's state, linked to those around it. */
export interface State {
  key: string;
  /** Keys from the root. */
  path: string[];
  at: KeyPath;
  config: StateConfig;
  parent?: State;
  children: State[];
  branches: Branch[];
}

export type Trigger = ChartEvent | 'always' | 'onDone';

/** A guard or an action, as a chart names it. */
export interface Use {
  type: string;
  params?: Record<string, unknown>;
  at: KeyPath;
}

/** One way out of a state. Of those with the same trigger, the first whose guard holds is taken. */
export interface Branch {
  from: State;
  trigger: Trigger;
  target: string;
  /** Absent if the target does not exist. */
  to?: State;
  guard?: Use;
  actions: Use[];
  at: KeyPath;
}

function itemsOf<T>(value: T | T[] | undefined, at: KeyPath): [T, KeyPath][] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value.map((item, index) => [item, [...at, index]]) : [[value, at]];
}

function useOf(named: string | Omit<Use, 'at'>, at: KeyPath): Use {
  return typeof named === 'string' ? { type: named, at } : { ...named, at };
}

function branchesOf(from: State): Branch[] {
  const { on, always, onDone } = from.config;
  const under = (trigger: Trigger, transitions: StateConfig['always'], ...keys: string[]) =>
    itemsOf(transitions, [...from.at, ...keys, trigger]).map(([transition, at]): Branch => {
      if (typeof transition === 'string') return { from, trigger, target: transition, actions: [], at };
      const guard = transition.guard === undefined ? undefined : useOf(transition.guard, [...at, 'guard']);
      const actions = itemsOf(transition.actions, [...at, 'actions']).map(([action, place]) => useOf(action, place));
      return { from, trigger, target: transition.target, guard, actions, at };
    });
  return [
    ...under('always', always),
    ...ChartEvent.options.flatMap((event) => under(event, on?.[event], 'on')),
    ...under('onDone', onDone),
  ];
}

function build(config: StateConfig, key: string, parent?: State): State {
  const path = parent ? [...parent.path, key] : [];
  const at = parent ? [...parent.at, 'states', key] : [];
  const state: State = { key, path, at, config, parent, children: [], branches: [] };
  state.children = Object.entries(config.states ?? {}).map(([name, child]) => build(child, name, state));
  state.branches = branchesOf(state);
  return state;
}

/** In document order. */
export function descendants(state: State): State[] {
  return state.children.flatMap((child) => [child, ...descendants(child)]);
}

/** The state, its parent and so on up to the root. */
export function lineage(state: State): State[] {
  return state.parent ? [state, ...lineage(state.parent)] : [state];
}

/** The regions of parallel states that a state lies in, innermost first. */
export function regionsAround(state: State): State[] {
  return lineage(state).filter(({ parent }) => parent?.config.type === 'parallel');
}

export function childOf(state: State | undefined, key: string | undefined): State | undefined {
  return state?.children.find((child) => child.key === key);
}

/** XState's rules: `sibling`, `.child` or `#id`, each followed by any further `.child`. */
function resolve({ from, target }: Branch, all: State[]): State | undefined {
  const [first = '', ...rest] = target.split('.');
  const byId = () => all.find((state) => state.config.id === first.slice(1));
  const start = first.startsWith('#') ? byId() : target.startsWith('.') ? from : childOf(from.parent, first);
  const found = rest.reduce(childOf, start);
  return found?.parent && found;
}

/** The chart as a tree of states, with each branch's target looked up. */
export function rootOf({ id, initial, states }: Chart): State {
  const root = build({ id, initial, states }, id);
  const all = [root, ...descendants(root)];
  for (const branch of all.flatMap((state) => state.branches)) branch.to = resolve(branch, all);
  return root;
}
