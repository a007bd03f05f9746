import { Graph as Dagre, type EdgeLabel, type GraphLabel, layout, type NodeLabel, type Point } from '@dagrejs/dagre';
import type { Graph, GraphNode } from '../../src/catalog/graph.ts';

// Dagre cannot draw an arrow to a group, so each group is laid out by itself, and is then one box to the level above.

interface Size {
  width: number;
  height: number;
}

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
  label?: Point & { lines: string[] };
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

export function layOut(graph: Graph, withLabels: boolean): Drawing {
  const byId = new Map(graph.nodes.map((node) => [node.id, node]));
  const childrenOf = (parent: string | undefined) => graph.nodes.filter((node) => node.parent === parent);

  /** The child of `parent` that is, or holds, a state. */
  function within(parent: string | undefined, id: string | undefined): GraphNode | undefined {
    const node = id === undefined ? undefined : byId.get(id);
    return !node || node.parent === parent ? node : within(parent, node.parent);
  }

  function boxOf(node: GraphNode): Box {
    if (isPhase(node)) return { node, width: Math.max(124, widthOf(node.label, 12) + 44), height: 38 };
    if (node.kind === 'final' && node.parent) return { node, width: 12, height: 12 };
    if (node.kind === 'final') return { node, width: widthOf(node.label, 10.5) + 18, height: 24 };
    if (node.kind === 'choice') return { node, width: widthOf(node.label, 10.5) + 20, height: 20 };
    const inside = node.kind === 'parallel' ? inRows(childrenOf(node.id).map(boxOf)) : inLayers(node.id);
    const width = Math.max(inside.width, widthOf(node.label, 10.5) + (node.kind === 'parallel' ? 80 : 0));
    return { node, inside, width: width + 2 * inset.side, height: inside.height + inset.top + inset.side };
  }

  function inLayers(parent: string | undefined): Drawing {
    const boxes = childrenOf(parent).map(boxOf);
    const order = boxes.map(({ node }) => node).sort((a, b) => Number(b.initial) - Number(a.initial));
    const dagre = new Dagre<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
    dagre.setGraph({ nodesep: 14, edgesep: 12, ranksep: 22 });
    for (const { node, width, height } of boxes) dagre.setNode(node.id, { width, height });

    const links = new Map<string, { from: GraphNode; to: GraphNode; labels: string[] }>();
    for (const edge of graph.edges) {
      const [from, to] = [within(parent, edge.from), within(parent, edge.to)];
      if (!from || !to || (from === to && edge.from !== from.id && edge.to !== to.id)) continue;
      const key = JSON.stringify([from.id, to.id]);
      const label = edge.from === from.id ? edge.label : `from ${byId.get(edge.from)?.label} ${edge.label}`;
      links.set(key, { from, to, labels: [...(links.get(key)?.labels ?? []), label].filter(Boolean) });
    }
    const routes = [...links].map(([name, { from, to, labels }]) => {
      // Turning these round ourselves keeps the states in the order in which the chart was written.
      const isBack = order.indexOf(to) < order.indexOf(from) && to.kind !== 'final';
      const lines = withLabels ? labels.flatMap(wrapped) : [];
      const route: EdgeLabel = {
        width: Math.max(0, ...lines.map((line) => widthOf(line, 9.5))),
        height: lines.length * lineHeight,
        labelpos: 'c',
        weight: !isBack && order.indexOf(to) === order.indexOf(from) + 1 ? 4 : 1,
      };
      dagre.setEdge(isBack ? to.id : from.id, isBack ? from.id : to.id, route, name);
      const description = `${from.label} → ${to.label}${labels.length > 0 ? `: ${labels.join('; ')}` : ''}`;
      return { route, isBack, lines, description };
    });
    layout(dagre);

    const { width = 0, height = 0 } = dagre.graph();
    return {
      width,
      height,
      boxes: boxes.map((box) => {
        const { x = 0, y = 0 } = dagre.node(box.node.id);
        return { ...box, x: x - box.width / 2, y: y - box.height / 2 };
      }),
      arrows: routes.map(({ route: { points = [], x = 0, y = 0 }, isBack, lines, description }) => ({
        points: isBack ? points.toReversed() : points,
        isBack,
        description,
        label: lines.length > 0 ? { x, y, lines } : undefined,
      })),
    };
  }

  return inLayers(undefined);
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
