import { type Branch, descendants, rootOf, type State, type Use } from './chart.ts';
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
    kind: phase?.kind === 'agent' || phase?.kind === 'children' ? 'phase' : (phase?.kind ?? plainKind),
    ...(phase?.agent && { agent: phase.agent }),
    ...(phase?.children && { agent: `${phase.children.workflow} runs` }),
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

/** `completed`, `always` and `onDone` are the usual triggers, so a label names only the others. */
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

/** Mermaid's entity codes keep a label from being read as syntax. */
const plain = (text: string) => text.replace(/[^\p{L}\p{N}_ ,.()-]/gu, (sign) => `#${sign.codePointAt(0)};`);

function captionOf({ label, kind, agent }: GraphNode): string {
  const by = kind === 'gate' ? 'gate' : kind === 'confirm' ? 'user' : agent;
  return plain(by ? `${label} (${by})` : label);
}

/** Keys can hold a hyphen, repeat in another region or be one of Mermaid's keywords, so states are numbered. */
const nameOf = (graph: Graph, id: string) => `s${graph.nodes.findIndex((node) => node.id === id)}`;

/** An edge between siblings is written inside their group, and any other at the top. */
function homeOf({ nodes }: Graph, edge: Graph['edges'][number]): string | undefined {
  const [from, to] = [edge.from, edge.to].map((id) => nodes.find((node) => node.id === id)?.parent);
  return from === to ? from : undefined;
}

function linesInside(graph: Graph, parent: GraphNode | undefined): string[] {
  const nodes = graph.nodes.filter((node) => node.parent === parent?.id);
  const inRegions = parent?.kind === 'parallel';
  const lines = nodes.flatMap((node, index) => {
    const name = nameOf(graph, node.id);
    const declaration = `state "${captionOf(node)}" as ${name}`;
    const inner = linesInside(graph, node);
    return [
      ...(inRegions && index > 0 ? ['--'] : []),
      ...(inner.length > 0 ? [`${declaration} {`, ...inner, '}'] : [declaration]),
      ...(node.initial && !inRegions ? [`[*] --> ${name}`] : []),
      ...(node.kind === 'final' ? [`${name} --> [*]`] : []),
    ];
  });
  const edges = graph.edges
    .filter((edge) => homeOf(graph, edge) === parent?.id)
    .map(({ from, to, label }) => `${nameOf(graph, from)} --> ${nameOf(graph, to)}${label && `: ${plain(label)}`}`);
  return [...lines, ...edges].map((line) => `  ${line}`);
}

/** A workflow as a Mermaid state diagram. */
export function mermaid(workflow: Workflow): string {
  return ['stateDiagram-v2', ...linesInside(graphOf(workflow), undefined)].join('\n');
}
