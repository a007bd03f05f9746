import { Refusal } from '../refusal.ts';
import { type Agent, slipsIn } from './agent.ts';
import { assemble } from './assemble.ts';
import { type Config, readConfig } from './config.ts';
import { type Hooks, readHooks } from './hooks.ts';
import { agentFrom, type Library, openLibrary } from './library.ts';
import { attempt, Broken, type Problem, unknown } from './problems.ts';
import type { Shelf } from './shelf.ts';
import { readReference, type Skill } from './skill.ts';
import { builtIn, isPresent, type Origin, readSource, type Source } from './sources.ts';
import { checkChart } from './validation/check.ts';
import type { Vocabulary } from './vocabulary.ts';
import type { Workflow } from './workflow.ts';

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
  /** The project's AGENTS.md, else its CLAUDE.md. One that cannot be read is passed over, and is among the problems. */
  instructions(): string | undefined;
  /** All that is wrong with any definition. */
  problems(): Problem[];
}

function demand<T>(shelf: Shelf<T>, noun: string, name: string): T {
  const found = shelf.find(name);
  if (found === undefined) throw new Refusal(unknown(noun, name, shelf.names()));
  return found;
}

function optionalSource(project: Origin | undefined, file: string): Source {
  return project && isPresent(project, file) ? readSource(project, file) : { origin: builtIn, file, text: '' };
}

function problemsIn(library: Library): Problem[] {
  const { charts, prompts, templates, agents, skills, vocabulary } = library;
  return [
    ...[charts, prompts, templates, agents, skills].flatMap((shelf) => shelf.problems()),
    ...charts.all().flatMap((file) => attempt(() => checkChart(file, library)).problems),
    ...agents.all().flatMap((agent) => slipsIn(agent, Object.keys(vocabulary.tools), skills.names())),
  ];
}

/** Reads nothing yet. `root` is the project's real path; its files are read afresh by each call. */
export function openCatalog(root: string | undefined, vocabulary: Vocabulary): Catalog {
  const project = root === undefined ? undefined : { root, builtIn: false };
  const open = () => openLibrary(project, vocabulary);
  const config = () => readConfig(optionalSource(project, '.gatechart/config.json'));
  const hooks = () => readHooks(optionalSource(project, '.gatechart/hooks.json'));
  const guides = () =>
    ['AGENTS.md', 'CLAUDE.md'].map((file) => attempt(() => optionalSource(project, file).text.trim()));

  return {
    workflowNames: () => open().charts.names(),
    workflow(name) {
      const library = open();
      const file = demand(library.charts, 'workflow', name);
      // Built-in charts are on the first call's path. They are checked by problems(), which the tests call.
      if (!file.document.source.origin.builtIn) checkChart(file, library);
      return assemble(file, library);
    },
    agents() {
      const library = open();
      return library.agents.all().map((file) => agentFrom(file, library));
    },
    skills() {
      const files = open().skills.all();
      return files.map(({ skill }) => skill);
    },
    skillFile: (name, path) => readReference(demand(open().skills, 'skill', name), path),
    config,
    hooks,
    instructions: () => guides().find(({ value }) => value)?.value,
    problems() {
      const settings = [attempt(config), attempt(hooks), ...guides()].flatMap(({ problems }) => problems);
      return new Broken([...settings, ...problemsIn(open())]).problems;
    },
  };
}
