import { type Graph, type GraphNode, graphOf } from './graph.ts';
import type { Workflow } from './workflow.ts';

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
