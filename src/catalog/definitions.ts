import Mustache from 'mustache';
import { memoized } from '../collections.ts';
import { messageOf } from '../refusal.ts';
import { type Agent, type AgentFile, readAgent, withTools } from './agent.ts';
import { Chart, PhaseMeta, type Vocabulary } from './chart.ts';
import { type Document, parseYaml, splitFrontMatter, validate } from './documents.ts';
import { InvalidDefinition, type Problem, tryLoading } from './problems.ts';
import { readSkill } from './skill.ts';
import { builtIn, listFiles, type Origin, readSource, type Source } from './sources.ts';

/** One sort of definition: where its files are, and how to read one. */
interface Kind<T> {
  noun: string;
  shippedIn: string;
  /** Where a name is in two of these, the earlier folder's file is used. */
  projectFolders: string[];
  /** Matches the paths of its files, and captures the name. */
  pattern: RegExp;
  read(source: Source, name: string): T;
  /** Set if its files are often installed from elsewhere, so that a name being taken is not the user's mistake. */
  isThirdParty?: boolean;
  /** Set if a file can give itself another name than its path does. */
  declaredName?(definition: T): string;
}

/** The definitions of one kind by name: the built-in ones, which keep their names, and then the project's. */
export interface Registry<T> {
  /** Broken ones too. */
  names(): string[];
  /** Throws if it is broken. The project is searched only if no built-in has the name. */
  find(name: string): T | undefined;
  /** Those that load. */
  all(): T[];
  builtIns(): T[];
  problems(): Problem[];
}

interface Candidate<T> {
  name: string;
  file: string;
  load(): T;
}

function scan<T>(kind: Kind<T>, origin: Origin, folder: string) {
  const { files, problems } = listFiles(origin, folder);
  const entries = files.flatMap((file): Candidate<T>[] => {
    const name = kind.pattern.exec(file)?.[1];
    if (name === undefined) return [];
    const load = memoized(() => kind.read(readSource(origin, file), name));
    const definition = kind.declaredName && !origin.builtIn ? tryLoading(load).value : undefined;
    return [{ name: (definition && kind.declaredName?.(definition)) ?? name, file, load }];
  });
  return { entries, problems };
}

function indexByName<T>(kind: Kind<T>, shipped: Candidate<T>[], project: Origin | undefined) {
  const byName = new Map(shipped.map((entry) => [entry.name, entry]));
  const problems: Problem[] = [];
  for (const found of project ? kind.projectFolders.map((folder) => scan(kind, project, folder)) : []) {
    problems.push(...found.problems);
    for (const entry of found.entries) {
      const holder = byName.get(entry.name);
      if (!holder) {
        byName.set(entry.name, entry);
      } else {
        const owner = shipped.includes(holder) ? `a built-in ${kind.noun}` : holder.file;
        problems.push({
          file: entry.file,
          message: `Not loaded: the name "${entry.name}" belongs to ${owner}. Rename this one.`,
          isNote: kind.isThirdParty,
        });
      }
    }
  }
  return { byName, problems };
}

/** Built-in files are read once in a process. A project's are read again each time its registry is opened. */
function registryOf<T>(kind: Kind<T>): (project: Origin | undefined) => Registry<T> {
  const shipped = memoized(() => scan(kind, builtIn, kind.shippedIn).entries);
  return (project) => {
    const indexed = memoized(() => indexByName(kind, shipped(), project));
    const attempts = () => [...indexed().byName.values()].map((entry) => tryLoading(entry.load));
    return {
      names: () => [...indexed().byName.keys()],
      find: (name) => (shipped().find((entry) => entry.name === name) ?? indexed().byName.get(name))?.load(),
      all: () => attempts().flatMap(({ value }) => (value === undefined ? [] : [value])),
      builtIns: () => shipped().map((entry) => entry.load()),
      problems: () => [...indexed().problems, ...attempts().flatMap(({ problems }) => problems)],
    };
  };
}

export interface ChartFile {
  name: string;
  chart: Chart;
  document: Document;
}

/** XState has these keys, so people try them. */
const unsupported = new Map([
  ['invoke', 'A run must survive a restart, which would repeat it. Give the work to a phase, in "meta".'],
  ['after', 'A run must survive a restart, which would lose the timer. Bound a loop with the guard outOfRounds.'],
  ['cond', 'Write "guard".'],
  ['entry', 'Put "actions" on the transitions that lead here.'],
  ['exit', 'Put "actions" on the transitions that leave.'],
  ['context', 'Guards read the inputs, declared in meta.inputs, and the outputs of phases.'],
]);

function readChart(source: Source, name: string): ChartFile {
  const document = parseYaml(source);
  return { name, document, chart: validate(document, Chart, (key) => unsupported.get(key)) };
}

const PromptMeta = PhaseMeta.omit({ prompt: true, instructions: true });

function readPrompt(source: Source) {
  const { head, body } = splitFrontMatter(source);
  const document = parseYaml(head);
  return { document, defaults: validate(document, PromptMeta), body };
}

function readTemplate({ file, text }: Source): string {
  try {
    Mustache.parse(text);
    return text;
  } catch (error) {
    throw new InvalidDefinition([{ file, message: `Invalid Mustache template: ${messageOf(error)}.` }]);
  }
}

const markdown = /\/(?!README\.md$)([^/]+)\.md$/i;

const charts = registryOf({
  noun: 'workflow',
  shippedIn: 'machines',
  projectFolders: ['.gatechart/machines'],
  pattern: /([^/]+)\.ya?ml$/i,
  read: readChart,
});

const prompts = registryOf({
  noun: 'prompt',
  shippedIn: 'prompts/phases',
  projectFolders: ['.gatechart/prompts'],
  pattern: markdown,
  read: readPrompt,
});

const templates = registryOf({
  noun: 'template',
  shippedIn: 'resources/state-files',
  projectFolders: ['.gatechart/state-files'],
  pattern: /([^/]+\.local\.md)$/,
  read: readTemplate,
});

const agents = registryOf({
  noun: 'agent',
  shippedIn: 'prompts/agents',
  projectFolders: ['.gatechart/agents', '.claude/agents'],
  pattern: markdown,
  read: readAgent,
  declaredName: ({ name }) => name,
});

const skills = registryOf({
  noun: 'skill',
  shippedIn: 'resources/skills',
  projectFolders: ['.gatechart/skills', '.claude/skills'],
  pattern: /([^/]+)\/SKILL\.md$/i,
  read: readSkill,
  isThirdParty: true,
  declaredName: ({ name }) => name,
});

/** Everything that a chart can refer to by name. */
export function openDefinitions(project: Origin | undefined, vocabulary: Vocabulary) {
  return {
    vocabulary,
    charts: charts(project),
    prompts: prompts(project),
    templates: templates(project),
    agents: agents(project),
    skills: skills(project),
  };
}
export type Definitions = ReturnType<typeof openDefinitions>;

/** The agent with its tools and skills. A skill that is not here may be in its author's home folder, and is left out. */
export function agentFrom(file: AgentFile, { skills, vocabulary }: Definitions): Agent {
  const shared = skills
    .builtIns()
    .filter((skill) => skill.everyAgent)
    .map((skill) => skill.name);
  const own = (file.skills ?? []).filter((name) => tryLoading(() => skills.find(name)).value);
  return withTools(file, Object.keys(vocabulary.tools), [...new Set([...shared, ...own])]);
}
