import * as z from 'zod';
import { Agent } from './agent.ts';
import { Chart, descendants, PhaseMeta, regionsAround, rootOf, Section, type State } from './chart.ts';
import { agentFrom, type ChartFile, type Definitions } from './definitions.ts';
import { Skill } from './skill.ts';

export const Phase = z.object({
  /** Its state's key, which is unique in the chart. */
  id: z.string(),
  /** Keys from the root. */
  path: z.array(z.string()),
  kind: z.enum(['agent', 'gate', 'confirm', 'children']),
  /** The key of its region, inside a parallel state. */
  region: z.string().optional(),
  agent: z.string().optional(),
  /** The shared prompt's body, then the state's own. For `confirm`, the question. */
  instructions: z.string(),
  /** The agent's, narrowed. Always has `submit`. */
  tools: z.array(z.string()),
  /** Whether one of its tools writes files. */
  writes: z.boolean(),
  output: PhaseMeta.shape.output,
  cites: z.array(z.string()),
  sees: z.array(Section),
  clean: z.array(z.string()),
  automatic: z.boolean(),
  review: z.boolean(),
  max_questions: z.number().optional(),
  children: PhaseMeta.shape.children,
});
export type Phase = z.infer<typeof Phase>;

/** A chart with all that it refers to. Plain JSON, since each run keeps the one that it started with. */
export const Workflow = z.object({
  name: z.string(),
  description: z.string(),
  builtIn: z.boolean(),
  /** The YAML. */
  source: z.string(),
  chart: Chart,
  /** In document order. */
  phases: z.array(Phase),
  agents: z.record(z.string(), Agent),
  /** Those of its agents. */
  skills: z.record(z.string(), Skill),
  /** The text of its `state_file` and `report_file`, by name. */
  templates: z.record(z.string(), z.string()),
});
export type Workflow = z.infer<typeof Workflow>;

/** Whether clients get it as a tool of its own name. */
export const isCommand = ({ builtIn, chart }: Workflow) => builtIn && chart.meta?.command !== false;

/** A state's `meta` on top of its shared prompt. */
export function withPrompt(meta: PhaseMeta, definitions: Definitions): PhaseMeta {
  const prompt = meta.prompt === undefined ? undefined : definitions.prompts.find(meta.prompt);
  const instructions = [prompt?.body, meta.instructions?.trim()].filter(Boolean).join('\n\n');
  return { ...prompt?.defaults, ...meta, instructions };
}

export function agentNamed(name: string | undefined, definitions: Definitions): Agent | undefined {
  const file = name === undefined ? undefined : definitions.agents.find(name);
  return file && agentFrom(file, definitions);
}

function phaseOf(state: State, meta: PhaseMeta, agent: Agent | undefined, definitions: Definitions): Phase {
  const writes = (tool: string) => definitions.vocabulary.tools[tool]?.effect === 'write';
  // Whoever diagnoses a failed gate must not change the tree that was judged.
  const allowed = (agent?.tools ?? []).filter(
    (tool) => (meta.tools?.includes(tool) ?? true) && !(meta.gate && writes(tool)),
  );
  const region = regionsAround(state)[0]?.key;
  return {
    id: state.key,
    path: state.path,
    kind: meta.gate ? 'gate' : meta.children ? 'children' : meta.confirm === undefined ? 'agent' : 'confirm',
    ...(region && { region }),
    ...(meta.children && { children: meta.children }),
    ...(agent && { agent: agent.name }),
    instructions: meta.confirm ?? meta.instructions ?? '',
    tools: [...new Set([...allowed, 'submit'])],
    writes: allowed.some(writes),
    ...(meta.output && { output: { type: 'object', ...meta.output } }),
    cites: meta.cites ?? [],
    sees: meta.sees ?? ['task', 'outputs'],
    clean: meta.clean ?? [],
    automatic: meta.automatic ?? false,
    review: meta.review ?? false,
    ...(meta.max_questions !== undefined && { max_questions: meta.max_questions }),
  };
}

function collect<T>(names: (string | undefined)[], find: (name: string) => T | undefined): Record<string, T> {
  return Object.fromEntries(
    [...new Set(names)].flatMap((name) => {
      const found = name === undefined ? undefined : find(name);
      return found === undefined ? [] : [[name, found]];
    }),
  );
}

/** Gathers all that a chart refers to. It checks nothing: a name that is unknown is passed over. */
export function assemble({ name, chart, document }: ChartFile, definitions: Definitions): Workflow {
  const states = descendants(rootOf(chart)).flatMap((state) =>
    state.config.meta ? [{ state, meta: withPrompt(state.config.meta, definitions) }] : [],
  );
  const agents = collect(
    states.map(({ meta }) => meta.agent),
    (agent) => agentNamed(agent, definitions),
  );
  return {
    name,
    description: chart.description?.trim() ?? '',
    builtIn: document.source.origin.builtIn,
    source: document.source.text,
    chart,
    phases: states.map(({ state, meta }) => phaseOf(state, meta, agents[meta.agent ?? ''], definitions)),
    agents,
    skills: collect(
      Object.values(agents).flatMap((agent) => agent.skills),
      (skill) => definitions.skills.find(skill)?.skill,
    ),
    templates: collect([chart.meta?.state_file, chart.meta?.report_file], definitions.templates.find),
  };
}
