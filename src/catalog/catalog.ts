import { limits } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import { type Agent, misspellingsIn } from './agent.ts';
import { descendants, rootOf, type Vocabulary } from './chart.ts';
import { type Config, readConfig } from './config.ts';
import { agentFrom, type ChartFile, type Definitions, openDefinitions, type Registry } from './definitions.ts';
import { refuse } from './documents.ts';
import { type Hooks, readHooks } from './hooks.ts';
import { instructionsFor } from './instructions.ts';
import { InvalidDefinition, type Problem, tryLoading, unknown } from './problems.ts';
import { readReference, type Skill } from './skill.ts';
import { builtIn, isPresent, type Origin, readSource, type Source } from './sources.ts';
import { flowFaults } from './validation/flow.ts';
import { nameFaults } from './validation/names.ts';
import { structureFaults } from './validation/structure.ts';
import { assemble, type Workflow } from './workflow.ts';

/** The built-in definitions and one project's. Whatever is unknown or broken is a Refusal, with file and line. */
export interface Catalog {
  /** Broken ones too. */
  workflowNames(): string[];
  workflow(name: string): Workflow;
  /** Those that load. */
  agents(): Agent[];
  skills(): Skill[];
  /** One of a skill's reference files. */
  skillFile(name: string, path: string): string;
  config(): Config;
  hooks(): Hooks;
  /** The instructions for the whole project. Where there are several files, each is under its name. */
  instructions(): string | undefined;
  /** All that is wrong with any definition. */
  problems(): Problem[];
}

function required<T>(registry: Registry<T>, noun: string, name: string): T {
  const found = registry.find(name);
  if (found === undefined) throw new Refusal(unknown(noun, name, registry.names()));
  return found;
}

function optionalSource(project: Origin | undefined, file: string): Source {
  return project && isPresent(project, file) ? readSource(project, file) : { origin: builtIn, file, text: '' };
}

function problemsIn(definitions: Definitions): Problem[] {
  const { charts, prompts, templates, agents, skills, vocabulary } = definitions;
  return [
    ...[charts, prompts, templates, agents, skills].flatMap((registry) => registry.problems()),
    ...charts.all().flatMap((file) => tryLoading(() => checkChart(file, definitions)).problems),
    ...agents.all().flatMap((agent) => misspellingsIn(agent, Object.keys(vocabulary.tools), skills.names())),
  ];
}

/** Reads nothing yet. `root` is the project's real path; its files are read afresh by each call. */
export function openCatalog(root: string | undefined, vocabulary: Vocabulary): Catalog {
  const project = root === undefined ? undefined : { root, builtIn: false };
  const open = () => openDefinitions(project, vocabulary);
  const config = () => readConfig(optionalSource(project, '.gatechart/config.json'));
  const hooks = () => readHooks(optionalSource(project, '.gatechart/hooks.json'));
  const general = () => (project ? instructionsFor(project, []) : { guides: [], problems: [] });

  return {
    workflowNames: () => open().charts.names(),
    workflow(name) {
      const definitions = open();
      const file = required(definitions.charts, 'workflow', name);
      // Checking a built-in chart would slow a server's first call. The tests check them, through problems().
      if (!file.document.source.origin.builtIn) checkChart(file, definitions);
      return assemble(file, definitions);
    },
    agents() {
      const definitions = open();
      return definitions.agents.all().map((file) => agentFrom(file, definitions));
    },
    skills() {
      const files = open().skills.all();
      return files.map(({ skill }) => skill);
    },
    skillFile: (name, path) => readReference(required(open().skills, 'skill', name), path),
    config,
    hooks,
    instructions() {
      const { guides } = general();
      return guides.length > 1 ? guides.map(({ file, text }) => `### ${file}\n${text}`).join('\n\n') : guides[0]?.text;
    },
    problems() {
      const settings = [tryLoading(config), tryLoading(hooks), general()].flatMap(({ problems }) => problems);
      const { problems } = new InvalidDefinition([...settings, ...problemsIn(open())]);
      // Other programs share `.claude`, so a file there may not be meant for gatechart at all.
      return problems.map((problem) => (problem.file.startsWith('.claude/') ? { ...problem, isNote: true } : problem));
    },
  };
}

/** Throws all that is wrong with a chart. Paths through it are checked only once every state is valid by itself. */
export function checkChart(file: ChartFile, definitions: Definitions): void {
  const { chart, document } = file;
  const root = rootOf(chart);
  const count = descendants(root).length;
  if (count > limits.chartStates) {
    refuse(document, [
      { at: ['states'], message: `The chart has ${count} states, and the limit is ${limits.chartStates}. Split it.` },
    ]);
  }
  refuse(document, [...structureFaults(root), ...nameFaults(chart, root, definitions)]);
  refuse(document, flowFaults(root, assemble(file, definitions).phases));
}
