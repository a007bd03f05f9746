import { type Branch, childOf, descendants, Ending, type State, type Trigger } from '../chart.ts';
import { type Fault, nearest, unknown } from '../problems.ts';
import { alongside } from './flow.ts';

const validName = /^[A-Za-z][\w-]*$/;
const nameRule = 'Use a letter, then letters, digits, - or _.';

const isRegion = (state: State) => state.parent?.config.type === 'parallel';
const under = (state: State, trigger: Trigger) => state.branches.filter((branch) => branch.trigger === trigger);
const fault = (state: State, message: string, ...keys: string[]) => ({ at: [...state.at, ...keys], message });

function* namingFaults(state: State, earlier: State[]): Generator<Fault> {
  const { key, config, parent } = state;
  if (parent && !validName.test(key)) yield fault(state, `"${key}" cannot name a state. ${nameRule}`);
  if (config.id !== undefined && !validName.test(config.id)) {
    yield fault(state, `"${config.id}" cannot be an id. ${nameRule}`, 'id');
  }
  if (config.id !== undefined && earlier.some((other) => other.config.id === config.id)) {
    yield fault(state, `The id "${config.id}" is used twice. Change one.`, 'id');
  }
  const twin = config.meta && earlier.find((other) => other.config.meta && other.key === key);
  if (twin) yield fault(state, `The phase id "${key}" is already used by ${twin.path.join('.')}. Rename one of them.`);
}

function* finalFaults(state: State): Generator<Fault> {
  for (const key of ['meta', 'on', 'always', 'onDone', 'states', 'initial']) {
    if (key in state.config) yield fault(state, `The final state "${state.key}" cannot have "${key}". Remove it.`, key);
  }
  if (state.path.length === 1 && !Ending.safeParse(state.key).success) {
    yield fault(
      state,
      `A top-level final state gives the run its status. ${unknown('ending', state.key, Ending.options)}`,
    );
  }
}

function* groupFaults(state: State): Generator<Fault> {
  const { key, config, children } = state;
  const keys = children.map((child) => child.key);
  if (config.meta) {
    yield fault(
      state,
      `"${key}" has "meta", so it is a phase and cannot have "states". Move "meta" to one of them.`,
      'meta',
    );
  }
  if (config.type === 'parallel') {
    if (config.initial !== undefined) {
      yield fault(state, 'A parallel state starts all its regions. Remove "initial".', 'initial');
    }
    for (const region of children.filter((child) => child.children.length === 0)) {
      yield fault(region, `The region "${region.key}" needs "initial" and "states" of its own, one of them final.`);
    }
  } else if (config.initial === undefined) {
    yield fault(state, `"${key}" has states but no "initial". Name one of: ${keys.join(', ')}.`);
  } else if (!childOf(state, config.initial)) {
    yield fault(state, unknown('initial state', config.initial, keys), 'initial');
  }

  if (canFinish(state) && state.parent && !isRegion(state) && under(state, 'onDone').length === 0) {
    yield fault(state, `"${key}" is a dead end once it finishes. Give it "onDone".`);
  }
}

function canFinish({ config, children }: State): boolean {
  return config.type === 'parallel'
    ? children.every(canFinish)
    : children.some((child) => child.config.type === 'final');
}

function* leafFaults(state: State): Generator<Fault> {
  const { key, config } = state;
  if (config.type === 'parallel' || config.initial !== undefined) {
    yield fault(state, `"${key}" needs "states".`);
  } else if (config.meta && under(state, 'completed').length === 0) {
    yield fault(state, `The phase "${key}" is a dead end. Say what follows it: on: { completed: NEXT }.`);
  } else if (!config.meta && under(state, 'always').length === 0 && !isRegion(state)) {
    yield fault(
      state,
      `"${key}" is a dead end. Make it a phase with "meta", a choice with "always", or "type: final".`,
    );
  }
}

/** A choice may wait for a phase in another region, since its guards are asked again after each event. */
const canWait = (choice: State) => alongside(choice).some(({ config }) => config.meta);

function* triggerFaults(state: State): Generator<Fault> {
  const { key, config, children } = state;
  for (const trigger of new Set(state.branches.map((branch) => branch.trigger))) {
    const branches = under(state, trigger);
    const fallback = branches.find((branch) => !branch.guard);
    const shadowed = fallback && branches[branches.indexOf(fallback) + 1];
    const at = [...state.at, ...(trigger === 'always' || trigger === 'onDone' ? [trigger] : ['on', trigger])];
    const isChoice = trigger === 'always' && !config.meta && children.length === 0;
    if (shadowed) {
      yield { at: shadowed.at, message: 'This branch is never taken: one above it has no guard. Put that one last.' };
    }
    if (trigger === 'completed' && !config.meta) {
      yield {
        at,
        message: `Only a phase completes, and "${key}" has no "meta". Add it, or use "${children.length > 0 ? 'onDone' : 'always'}".`,
      };
    } else if (trigger === 'onDone' && !(children.length > 0 && canFinish(state))) {
      const remedy =
        children.length === 0
          ? 'Use on: { completed: NEXT }.'
          : `It needs a final state${config.type ? ' in each region' : ''}.`;
      yield { at, message: `"${key}" never takes "onDone". ${remedy}` };
    } else if (!fallback && ((isChoice && !canWait(state)) || trigger === 'completed' || trigger === 'onDone')) {
      yield {
        at,
        message: `Every "${trigger}" branch of "${key}" is guarded, so a run could stick here. End with one that has no guard.`,
      };
    } else if (fallback && trigger === 'always' && !isChoice) {
      yield { at, message: `"${key}" would be left as soon as it is entered. Give each "always" branch a guard.` };
    }
  }
}

function targetFault({ from, target, at }: Branch, root: State): Fault {
  const all = descendants(root);
  const spell = (state: State) =>
    state.parent === from.parent ? state.key : `#${[root.key, ...state.path].join('.')}`;
  const keys = all.map((state) => state.key);
  const key = nearest(target.replace(/^.*[#.]/, ''), keys);
  const meant = childOf(from.parent, key) ?? all.find((state) => state.key === key);
  const siblings = from.parent?.children.map(spell) ?? [];
  return {
    at: [...at, 'target'],
    message: meant
      ? `Unknown target "${target}". Did you mean "${spell(meant)}"?`
      : unknown('target', target, siblings),
  };
}

/** What is wrong with each state, taken by itself. */
export function* structureFaults(root: State): Generator<Fault> {
  const states = [root, ...descendants(root)];
  for (const [index, state] of states.entries()) {
    yield* namingFaults(state, states.slice(0, index));
    if (state.config.type === 'final') {
      yield* finalFaults(state);
    } else {
      yield* state.children.length > 0 ? groupFaults(state) : leafFaults(state);
      yield* triggerFaults(state);
      yield* state.branches.filter((branch) => !branch.to).map((branch) => targetFault(branch, root));
    }
  }
}
