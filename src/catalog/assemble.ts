import type { Agent } from './agent.ts';
import type { PhaseMeta } from './chart.ts';
import { agentFrom, type ChartFile, type Library } from './library.ts';
import { descendants, regionsAround, rootOf, type State } from './states.ts';
import type { Phase, Workflow } from './workflow.ts';

/** A state's `meta` on top of its shared prompt. */
export function withPrompt(meta: PhaseMeta, library: Library): PhaseMeta {
  const prompt = meta.prompt === undefined ? undefined : library.prompts.find(meta.prompt);
  const instructions = [prompt?.body, meta.instructions?.trim()].filter(Boolean).join('\n\n');
  return { ...prompt?.defaults, ...meta, instructions };
}

export function agentNamed(name: string | undefined, library: Library): Agent | undefined {
  const file = name === undefined ? undefined : library.agents.find(name);
  return file && agentFrom(file, library);
}

function phaseOf(state: State, meta: PhaseMeta, agent: Agent | undefined, library: Library): Phase {
  const writes = (tool: string) => library.vocabulary.tools[tool]?.effect === 'write';
  // Whoever diagnoses a failed gate must not change the tree that was judged.
  const allowed = (agent?.tools ?? []).filter(
    (tool) => (meta.tools?.includes(tool) ?? true) && !(meta.gate && writes(tool)),
  );
  const region = regionsAround(state)[0]?.key;
  return {
    id: state.key,
    path: state.path,
    kind: meta.gate ? 'gate' : meta.confirm === undefined ? 'agent' : 'confirm',
    ...(region && { region }),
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
export function assemble({ name, chart, document }: ChartFile, library: Library): Workflow {
  const states = descendants(rootOf(chart)).flatMap((state) =>
    state.config.meta ? [{ state, meta: withPrompt(state.config.meta, library) }] : [],
  );
  const agents = collect(
    states.map(({ meta }) => meta.agent),
    (agent) => agentNamed(agent, library),
  );
  return {
    name,
    description: chart.description?.trim() ?? '',
    builtIn: document.source.origin.builtIn,
    source: document.source.text,
    chart,
    phases: states.map(({ state, meta }) => phaseOf(state, meta, agents[meta.agent ?? ''], library)),
    agents,
    skills: collect(
      Object.values(agents).flatMap((agent) => agent.skills),
      (skill) => library.skills.find(skill)?.skill,
    ),
    templates: collect([chart.meta?.state_file, chart.meta?.report_file], library.templates.find),
  };
}
