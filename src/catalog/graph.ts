import { type Branch, descendants, rootOf, type State, type Use } from './states.ts';
import type { Phase, Workflow } from './workflow.ts';

export interface GraphNode {
  /** The state's keys from the root, joined by dots. */
  id: string;
  /** The state's key, which for a phase is its id. */
  label: string;
  parent?: string;
  kind: 'phase' | 'gate' | 'confirm' | 'choice' | 'group' | 'parallel' | 'final';
  agent?: string;
  /** Entered when its parent is. */
  initial: boolean;
}

export interface Graph {
  nodes: GraphNode[];
  edges: { from: string; to: string; label: string }[];
}

const idOf = (state: State) => state.path.join('.');

function nodeOf(state: State, phase: Phase | undefined): GraphNode {
  const { parent, config, children } = state;
  const plainKind = config.type ?? (children.length > 0 ? 'group' : 'choice');
  return {
    id: idOf(state),
    label: state.key,
    ...(parent?.parent && { parent: idOf(parent) }),
    kind: phase?.kind === 'agent' ? 'phase' : (phase?.kind ?? plainKind),
    ...(phase?.agent && { agent: phase.agent }),
    initial: parent?.config.type === 'parallel' || parent?.config.initial === state.key,
  };
}

function describeParams(value: unknown): string {
  if (Array.isArray(value)) return value.map(describeParams).join(' or ');
  if (typeof value !== 'object' || value === null) return String(value);
  return Object.entries(value)
    .map(([key, inner]) => `${key} ${describeParams(inner)}`)
    .join(', ');
}

const describeGuard = ({ type, params }: Use) => (params ? `${type}(${describeParams(params)})` : type);

/** Moving on is the usual case, so only other events are named. */
function labelOf({ from, trigger, guard }: Branch): string {
  const event = ['completed', 'always', 'onDone'].includes(trigger) ? '' : trigger;
  const otherwise = from.branches.some((other) => other.trigger === trigger && other.guard) ? 'else' : '';
  return [event, guard ? describeGuard(guard) : otherwise].filter(Boolean).join(', ');
}

/** A workflow's states and transitions, for drawing. */
export function graphOf({ chart, phases }: Workflow): Graph {
  const states = descendants(rootOf(chart));
  return {
    nodes: states.map((state) => nodeOf(state, state.config.meta && phases.find((phase) => phase.id === state.key))),
    edges: states
      .flatMap((state) => state.branches)
      .flatMap((branch) =>
        branch.to ? [{ from: idOf(branch.from), to: idOf(branch.to), label: labelOf(branch) }] : [],
      ),
  };
}
