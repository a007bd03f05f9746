import ELK, { type ElkNode, type ElkPoint as Point } from 'elkjs/lib/elk.bundled.js';
import type { GraphNode } from '../catalog/graph.ts';

// One level of a chart, laid out by ELK. The main line runs down the middle, in the order in which the chart was written.
// Short cuts pass on its left. On its right are the ways back, and the ways to the choices that follow the main line.

export interface Size {
  width: number;
  height: number;
}

export interface Link {
  from: GraphNode;
  to: GraphNode;
  label?: Size;
  /** By default, it follows from the order of the boxes. */
  route?: Route;
}

type Route = 'main' | 'down' | 'skip' | 'aside' | 'back';

const layoutOptions = {
  'elk.algorithm': 'layered',
  'elk.direction': 'DOWN',
  'elk.padding': '[top=0,left=0,bottom=0,right=0]',
  'elk.spacing.nodeNode': '10',
  'elk.spacing.edgeNode': '12',
  'elk.spacing.edgeEdge': '8',
  'elk.layered.spacing.nodeNodeBetweenLayers': '18',
  'elk.layered.spacing.edgeNodeBetweenLayers': '12',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '7',
  'elk.layered.cycleBreaking.strategy': 'MODEL_ORDER',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  'elk.layered.thoroughness': '30',
};

function routeOf(order: GraphNode[], link: Link): Route {
  if (link.route) return link.route;
  const [from, to] = [order.indexOf(link.from), order.indexOf(link.to)];
  const last = order.findLastIndex(({ kind }) => kind !== 'choice' && kind !== 'final');
  if (to <= from) return 'back';
  if (to === from + 1 && (to <= last || link.to.kind === 'final')) return 'main';
  if (from >= last) return 'down';
  return to > last && link.to.kind === 'choice' ? 'aside' : 'skip';
}

function portsOf(id: string, { width, height }: Size) {
  const upper = Math.min(10, height / 3);
  const places = [
    ['down in', 'NORTH', width / 2, 0],
    ['down out', 'SOUTH', width / 2, height],
    ['skip in', 'WEST', 0, height / 2 - upper / 2],
    ['skip out', 'WEST', 0, height / 2 + upper / 2],
    ['aside in', 'NORTH', width / 2 + 14, 0],
    ['aside out', 'EAST', width, height - upper / 2],
    ['back in', 'EAST', width, height / 2],
    ['back out', 'EAST', width, upper],
  ] as const;
  return places.map(([name, side, x, y]) => ({ id: `${id} ${name}`, x, y, layoutOptions: { 'elk.port.side': side } }));
}

const cornerOf = ({ x = 0, y = 0 }: Partial<Point> = {}) => ({ x, y });

/** Gives each box its place and each link its path. The boxes come in the chart's order, final states last. */
export async function inLayers<B extends Size & { node: GraphNode }, L extends Link>(
  boxes: B[],
  links: L[],
  options = {},
) {
  const order = boxes.map(({ node }) => node);
  const laid = await new ELK().layout<ElkNode>({
    id: '',
    layoutOptions: { ...layoutOptions, ...options },
    children: boxes.map(({ node, width, height }) => ({
      id: node.id,
      width,
      height,
      ports: portsOf(node.id, { width, height }),
      layoutOptions: {
        'elk.portConstraints': 'FIXED_POS',
        'elk.layered.layering.layerConstraint': node.kind === 'final' ? 'LAST' : 'NONE',
      },
    })),
    edges: links.map((link, index) => {
      const route = routeOf(order, link);
      const port = route === 'main' ? 'down' : route;
      return {
        id: `edge ${index}`,
        sources: [`${link.from.id} ${port} out`],
        targets: [`${link.to.id} ${port} in`],
        labels: link.label ? [{ text: ' ', ...link.label }] : [],
        layoutOptions: { 'elk.layered.priority.straightness': route === 'main' ? '100' : '0' },
      };
    }),
  });
  return {
    width: laid.width ?? 0,
    height: laid.height ?? 0,
    boxes: boxes.map((box, index) => ({ ...box, ...cornerOf(laid.children?.[index]) })),
    arrows: links.map((link, index) => {
      const { sections = [], labels = [] } = laid.edges?.[index] ?? {};
      const points = sections.flatMap(({ startPoint, bendPoints = [], endPoint }) => [
        startPoint,
        ...bendPoints,
        endPoint,
      ]);
      return { ...link, points, labelAt: cornerOf(labels[0]), isBack: routeOf(order, link) === 'back' };
    }),
  };
}
