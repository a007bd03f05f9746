import Mustache from 'mustache';
import { messageOf } from '../refusal.ts';
import { type Agent, type AgentFile, equip, readAgent } from './agent.ts';
import { Chart, PhaseMeta } from './chart.ts';
import { type Document, parseYaml, validate } from './documents.ts';
import { splitFrontMatter } from './front-matter.ts';
import { attempt, Broken } from './problems.ts';
import { shelfOf } from './shelf.ts';
import { readSkill } from './skill.ts';
import type { Origin, Source } from './sources.ts';
import type { Vocabulary } from './vocabulary.ts';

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
    throw new Broken([{ file, message: `Invalid Mustache template: ${messageOf(error)}.` }]);
  }
}

const markdown = /\/(?!README\.md$)([^/]+)\.md$/i;

const charts = shelfOf({
  noun: 'workflow',
  shippedIn: 'machines',
  projectFolders: ['.gatechart/machines'],
  pattern: /([^/]+)\.ya?ml$/i,
  read: readChart,
});

const prompts = shelfOf({
  noun: 'prompt',
  shippedIn: 'prompts/phases',
  projectFolders: ['.gatechart/prompts'],
  pattern: markdown,
  read: readPrompt,
});

const templates = shelfOf({
  noun: 'template',
  shippedIn: 'resources/state-files',
  projectFolders: ['.gatechart/state-files'],
  pattern: /([^/]+\.local\.md)$/,
  read: readTemplate,
});

const agents = shelfOf({
  noun: 'agent',
  shippedIn: 'prompts/agents',
  projectFolders: ['.gatechart/agents', '.claude/agents'],
  pattern: markdown,
  read: readAgent,
  declaredName: ({ name }) => name,
});

const skills = shelfOf({
  noun: 'skill',
  shippedIn: 'resources/skills',
  projectFolders: ['.gatechart/skills', '.claude/skills'],
  pattern: /([^/]+)\/SKILL\.md$/i,
  read: readSkill,
  declaredName: ({ name }) => name,
});

/** Everything that a chart can refer to by name. */
export function openLibrary(project: Origin | undefined, vocabulary: Vocabulary) {
  return {
    vocabulary,
    charts: charts(project),
    prompts: prompts(project),
    templates: templates(project),
    agents: agents(project),
    skills: skills(project),
  };
}
export type Library = ReturnType<typeof openLibrary>;

/** The agent with its tools and skills. A skill that is not here may be in its author's home folder, and is left out. */
export function agentFrom(file: AgentFile, { skills, vocabulary }: Library): Agent {
  const shared = skills
    .builtIns()
    .filter((skill) => skill.everyAgent)
    .map((skill) => skill.name);
  const own = (file.skills ?? []).filter((name) => attempt(() => skills.find(name)).value);
  return equip(file, Object.keys(vocabulary.tools), [...new Set([...shared, ...own])]);
}
