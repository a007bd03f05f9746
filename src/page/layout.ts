import type { ElkPoint as Point } from 'elkjs';
import type { Graph, GraphNode } from '../catalog/graph.ts';
import { inLayers, type Size } from './layers.ts';

// Each group is laid out by itself and is then one box to the level above, so that parallel regions can share a grid.

/** A state, with its children placed from its own top left corner. */
export interface Box extends Size {
  node: GraphNode;
  inside?: Drawing;
}

export interface Arrow {
  points: Point[];
  /** It leads to an earlier state: rework, or a question that was answered no. */
  isBack: boolean;
  description: string;
  lines: string[];
  labelAt: Point;
}

export interface Drawing extends Size {
  boxes: (Box & Point)[];
  arrows: Arrow[];
}

export const inset = { side: 10, top: 24 };
export const lineHeight = 12;
const regionGap = 8;
const parallelWidth = 420;

/** The chart's text is monospaced, at 0.6 em a character. */
const widthOf = (text: string, fontSize: number) => text.length * fontSize * 0.61;
const wrapped = (text: string) => text.match(/\S.{0,21}(?=\s|$)|\S+/g) ?? [];

export const isPhase = ({ kind }: GraphNode) => ['phase', 'gate', 'confirm'].includes(kind);

export function layOut(graph: Graph, withLabels: boolean): Promise<Drawing> {
  const byId = new Map(graph.nodes.map((node) => [node.id, node]));
  const rank = ({ initial, kind }: GraphNode) => (initial ? 0 : kind === 'final' ? 2 : 1);
  const childrenOf = (parent: string | undefined) =>
    graph.nodes.filter((node) => node.parent === parent).sort((a, b) => rank(a) - rank(b));
  const boxesIn = (parent: string | undefined) => Promise.all(childrenOf(parent).map(boxOf));
  const phaseWidth = (parent: string | undefined) =>
    Math.max(
      124,
      ...childrenOf(parent)
        .filter(isPhase)
        .map(({ label, agent = '' }) => Math.max(widthOf(label, 12), widthOf(agent, 10.5)) + 44),
    );

  /** The child of `parent` that is, or holds, a state. */
  function within(parent: string | undefined, id: string | undefined): GraphNode | undefined {
    const node = id === undefined ? undefined : byId.get(id);
    return !node || node.parent === parent ? node : within(parent, node.parent);
  }

  async function boxOf(node: GraphNode): Promise<Box> {
    if (isPhase(node)) return { node, width: phaseWidth(node.parent), height: 38 };
    if (node.kind === 'final' && node.parent) return { node, width: 12, height: 12 };
    if (node.kind === 'final') return { node, width: widthOf(node.label, 10.5) + 18, height: 24 };
    if (node.kind === 'choice') return { node, width: widthOf(node.label, 10.5) + 20, height: 20 };
    const inside = node.kind === 'parallel' ? inRows(await boxesIn(node.id)) : await levelOf(node.id);
    const width = Math.max(inside.width, widthOf(node.label, 10.5) + (node.kind === 'parallel' ? 80 : 0));
    return { node, inside, width: width + 2 * inset.side, height: inside.height + inset.top + inset.side };
  }

  /** The transitions between `parent`'s children, one for each pair. */
  function linksIn(parent: string | undefined) {
    const links = new Map<string, { from: GraphNode; to: GraphNode; labels: string[] }>();
    for (const edge of graph.edges) {
      const [from, to] = [within(parent, edge.from), within(parent, edge.to)];
      if (!from || !to || (from === to && edge.from !== from.id && edge.to !== to.id)) continue;
      const key = JSON.stringify([from.id, to.id]);
      const label = edge.from === from.id ? edge.label : `from ${byId.get(edge.from)?.label} ${edge.label}`;
      links.set(key, { from, to, labels: [...(links.get(key)?.labels ?? []), label].filter(Boolean) });
    }
    return [...links.values()];
  }

  async function levelOf(parent: string | undefined): Promise<Drawing> {
    const links = linksIn(parent).map(({ from, to, labels }) => {
      const lines = withLabels ? labels.flatMap(wrapped) : [];
      const size = { width: Math.max(...lines.map((line) => widthOf(line, 9.5))), height: lines.length * lineHeight };
      const description = `${from.label} → ${to.label}${labels.length > 0 ? `: ${labels.join('; ')}` : ''}`;
      return { from, to, lines, description, label: lines.length > 0 ? size : undefined };
    });
    return inLayers(await boxesIn(parent), links);
  }

  return levelOf(undefined);
}

/** Parallel regions have no order, so they go side by side in a grid. */
function inRows(regions: Box[]): Drawing {
  const width = Math.max(...regions.map((region) => region.width));
  const height = Math.max(...regions.map((region) => region.height));
  const columns = Math.min(regions.length, Math.max(2, Math.floor(parallelWidth / width)));
  return {
    width: columns * (width + regionGap) - regionGap,
    height: Math.ceil(regions.length / columns) * (height + regionGap) - regionGap,
    boxes: regions.map((region, index) => ({
      ...region,
      width,
      height,
      x: (index % columns) * (width + regionGap),
      y: Math.floor(index / columns) * (height + regionGap),
    })),
    arrows: [],
  };
}

const taskOptions = {
  'elk.layered.layering.strategy': 'COFFMAN_GRAHAM',
  'elk.layered.layering.coffmanGraham.layerBound': '4',
  'elk.layered.considerModelOrder.strategy': 'NODES_AND_EDGES',
  'elk.layered.nodePlacement.strategy': 'SIMPLE',
  'elk.layered.thoroughness': '3',
  'elk.separateConnectedComponents': 'false',
};

/** Each task below those that it needs, a few to a row. A need that another implies gets no arrow. */
export function layOutTasks(tasks: { id: string; needs: string[] }[]): Promise<Drawing> {
  const nodes = new Map(
    tasks.map(({ id }): [string, GraphNode] => [id, { id, label: id, kind: 'phase', initial: false }]),
  );
  const needsOf = new Map(tasks.map(({ id, needs }) => [id, needs]));
  const links = tasks.flatMap(({ id, needs }) => {
    const implied = new Set(needs.flatMap((need) => needsOf.get(need) ?? []));
    for (const each of implied) for (const need of needsOf.get(each) ?? []) implied.add(need);
    return [...new Set(needs)].flatMap((need) => {
      const [from, to] = [nodes.get(need), nodes.get(id)];
      if (!from || !to || implied.has(need)) return [];
      return { from, to, route: 'down' as const, lines: [], description: `${id} needs ${need}` };
    });
  });
  return inLayers(
    [...nodes.values()].map((node) => ({ node, width: 174, height: 40 })),
    links,
    taskOptions,
  );
}
