import type { Agent } from '../catalog/agent.ts';
import type { Section } from '../catalog/chart.ts';
import { type Kind, meaningOf } from '../catalog/meanings.ts';
import type { Skill } from '../catalog/skill.ts';
import type { Phase, Workflow } from '../catalog/workflow.ts';
import { bullets, clip } from '../wording.ts';
import { canEdit } from './chart.ts';
import { maxIdleRounds, mayBeOld } from './guards.ts';
import { describeEvidence, describeShape, findingsToMend, kindOf, meaningsOf, outputsOf } from './outputs.ts';
import type { Setup } from './run.ts';
import { type Output, type Run, stateOf } from './run.ts';

/** A piece of a brief. One with a `key` is sent to each conversation only once. */
export interface Part {
  key?: string;
  text: string;
}

export const section = (title: string, body: string | undefined, key?: string): Part[] =>
  body ? [{ key, text: `## ${title}\n${body}` }] : [];

export function agentOf(workflow: Workflow, phase: Phase): Agent {
  const agent = workflow.agents[phase.agent ?? ''];
  if (!agent) throw new Error(`Phase ${phase.id} has no agent.`);
  return agent;
}

/** The client plays every agent in one chat. Under the api driver, each agent and region has a conversation of its own. */
export function conversationOf(run: Run, phase: Phase): string {
  return run.driver === 'client' ? 'client' : [phase.agent, phase.region].filter(Boolean).join('@');
}

/** Who the agent is: its prompt, its skills and the project's own instructions. */
export function personaOf({ workflow, instructions }: Setup, phase: Phase): Part[] {
  const agent = agentOf(workflow, phase);
  const skills = agent.skills.flatMap((name) => workflow.skills[name] ?? []);
  return [
    { key: `agent:${agent.name}`, text: agent.prompt },
    ...skills.flatMap(skillPart),
    ...section("The project's instructions", instructions, 'instructions'),
  ];
}

export function skillPart({ name, body, references }: Skill): Part[] {
  const more = references.slice(0, 10).map((path) => encodeURI(`gatechart://skills/${name}/${path}`));
  return section(
    `Skill: ${name}`,
    more.length ? `${body}\nFor more, read_files one of: ${more.join(' ')}` : body,
    `skill:${name}`,
  );
}

/**
 * What an agent is told as its phase opens. `fromDisk` is what had to be read from disk; parts whose keys are in `seen`
 * are left out. Returns the keys of those that went in.
 */
export function composeBrief(setup: Setup, run: Run, phase: Phase, fromDisk: Part[], seen: string[]) {
  const all = [
    { text: `Phase: ${phase.id}\nAgent: ${phase.agent}` },
    // Under the api driver this is the system prompt.
    ...(run.driver === 'client' ? personaOf(setup, phase) : []),
    ...phase.sees.flatMap((name) => sections[name]?.(setup, run) ?? []),
    ...section(
      'From the conversation',
      setup.context?.phases.includes(phase.id) ? setup.context.text : undefined,
      'context',
    ),
    ...fromDisk,
    ...(phase.review ? hintsFor(run) : []),
    ...answersFor(setup, run, phase),
    ...(phase.sees.includes('task') ? [] : amendments(run)),
    ...widening(run, phase),
    ...section('Still open', stateOf(run, phase.id).objection),
    ...(phase.writes ? [...oldFailures(run), ...sentBack(run)] : []),
    ...section('Your job', phase.instructions, phase.writes ? `job:${phase.id}` : undefined),
    ...(phase.writes && run.kind && !run.read_only ? [{ key: 'shown', text: howToShow(kindOf(run)) }] : []),
    ...commandLimit(setup, phase),
    ...handingIn(run, phase),
  ];
  const isNews = (key: string, index: number) =>
    !seen.includes(key) && all.findIndex((part) => part.key === key) === index;
  const parts = all.filter(({ key }, index) => !key || isNews(key, index));
  return { text: parts.map(({ text }) => text).join('\n\n'), keys: parts.flatMap(({ key }) => key ?? []) };
}

export const outputKey = (phaseId: string, visit: number) => `output:${phaseId}:${visit}`;
export const answerKey = (index: number) => `answer:${index}`;

export function describeOutput(output: Output): string {
  const show = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));
  const lines = Object.entries(output).map(([field, value]) =>
    Array.isArray(value) ? `${field}:\n${bullets(value.map(show))}` : `${field}: ${show(value)}`,
  );
  return lines.join('\n');
}

/** Inputs that the engine acts on, which say nothing to an agent. */
const engineInputs = ['isolate', 'follows', 'max_iterations', 'refresh', 'clear_history'];

const sections: Partial<Record<Section, (setup: Setup, run: Run) => Part[]>> = {
  task({ background, workflow }, run) {
    const hidden = [...engineInputs, ...Object.keys(workflow.chart.meta?.recall ?? {})];
    const inputs = Object.entries(run.inputs).filter(([name]) => !hidden.includes(name));
    const lines = [run.task, describeOutput(Object.fromEntries(inputs)), ...background];
    return section('Task', lines.filter(Boolean).join('\n'), `task${run.amendments.length || ''}`);
  },

  outputs: (_, run) =>
    outputsOf(run)
      // The scope section shows the output that set the scope.
      .filter(({ output }) => !meaningOf(output).editable_files)
      .flatMap(({ phase, visit, output }) => section(`From ${phase}`, describeOutput(output), outputKey(phase, visit))),

  skills({ skills }) {
    const offer = skills
      .filter(({ owned }) => !owned)
      .map(({ name, description }) => `${name}: ${description.slice(0, 200)}`);
    return section('Skills to pick from', clip(bullets(offer), 5000, 'gatechart://skills') || 'None.', 'skills');
  },

  checks({ checks }, run) {
    const commands = checks.map(
      ({ name, command, cwd }) => `${name}: \`${command}\`${cwd === '.' ? '' : ` in ${cwd}`}`,
    );
    return [
      ...section(
        'Checks that the server will run',
        bullets(commands) || 'None found, so nothing can be verified.',
        'checks',
      ),
      ...oldFailures(run),
    ];
  },

  evidence: (_, run) => section('The gate', run.evidence && describeEvidence(run, run.evidence)),
};

export function oldFailures(run: Run): Part[] {
  const { baseline } = run;
  const isRed = typeof baseline === 'object' && baseline.checks.some(({ outcome }) => outcome !== 'passed');
  return section('Before any change', isRed ? describeEvidence(run, baseline) : undefined, 'baseline');
}

function howToShow(kind: Kind): string {
  if (kind === 'tests') return 'This run is for tests: change nothing else, and the new ones must run and pass.';
  const needs =
    kind === 'refactor'
      ? 'the tests as they are must pass and run every function that you change'
      : 'a test must fail without it and pass with it, so add one unless one fails already, and tests must run every function that you change';
  return `To verify a ${kind} in code, ${needs}. If no test can show it, submit output: { untested: "why" }.`;
}

function hintsFor({ hints, evidence, tree }: Run): Part[] {
  const doubts = (evidence?.tree === tree && evidence?.doubts) || [];
  const lines = [...new Set([...doubts, ...(hints?.found ?? [])])];
  return section('What the gate cannot judge', bullets(lines));
}

/** An agent that is not shown the task is not shown what others asked about it either. */
function answersFor({ workflow }: Setup, run: Run, phase: Phase): Part[] {
  const own = workflow.phases.filter(({ agent }) => agent === phase.agent).map(({ id }) => id);
  return run.answers.flatMap(({ phase_id, question, answer }, index) =>
    phase.sees.includes('task') || own.includes(phase_id)
      ? section('The user answered', `Q: ${question}\nA: ${answer}`, answerKey(index))
      : [],
  );
}

const amendments = (run: Run) =>
  run.amendments.flatMap((text, index) => section('The user changed the task', text, `amendment:${index}`));

function widening(run: Run, phase: Phase): Part[] {
  const { output } = stateOf(run, phase.id);
  const request = run.file_requests.at(-1);
  if (!request || !output || !meaningOf(output).editable_files) return [];
  return section(
    'More files are needed',
    `${request}\nWhat you submit replaces your earlier output:\n${describeOutput(output)}`,
  );
}

function sentBack(run: Run): Part[] {
  const title = `Sent back (iteration ${run.iteration} of ${run.max_iterations})`;
  const advice =
    'A failure that was there before and is not part of the task may stay: submit again with no change, and the run ends needs_review.';
  const once = 'Mend this, or say in output.untested why no test can show the change. It is sent back only once.';
  const lines = [
    ...(run.round && mayBeOld(run) ? [advice] : []),
    ...(run.round?.findings ?? []),
    ...(run.round?.idle === maxIdleRounds - 1 ? ['One more round that changes nothing ends the run as failed.'] : []),
    ...(run.round && run.evidence?.verdict === 'unproven' && findingsToMend(run).length > 0 ? [once] : []),
  ];
  return section(title, lines.join('\n'), `round:${run.iteration}`);
}

/** Whether the sandbox lifts an agent's limit to certain programs. A read-only workflow runs nothing of the project's. */
export const mayHaveShell = (workflow: Workflow, phase: Phase) =>
  agentOf(workflow, phase).sandboxed_shell === true && canEdit(workflow);

function commandLimit({ workflow }: Setup, phase: Phase): Part[] {
  const { name, programs } = agentOf(workflow, phase);
  if (!programs || !phase.tools.includes('run_command')) return [];
  const text = mayHaveShell(workflow, phase)
    ? `With the sandbox on, run_command has a shell here, to run the code or read git's history${phase.writes ? '' : '. It can write only in $TMPDIR, which lasts for one command'}.`
    : `Here run_command runs only ${programs.join(' or ')}, not the project's code.`;
  return [{ key: `programs:${name}`, text }];
}

function handingIn(run: Run, phase: Phase): Part[] {
  const ids = `${run.driver === 'client' ? `run: "${run.id}", ` : ''}phase_id: "${phase.id}"`;
  const finish = phase.output
    ? `Finish with submit, output: ${describeShape(phase.output)}`
    : 'Finish by adding phase_status: "completed" to your last call, or with submit (output: { summary?: string }).';
  const widen = 'To edit other files, submit output: { need_files: string[], reason: string }.';
  const giveUp = 'If it cannot honestly be done, submit with phase_status: "blocked", output: { reason: string }.';
  return [
    ...section('Handing in', `Every call takes ${ids}. ${finish}`),
    ...(phase.writes && meaningsOf(run).editable_files ? [{ key: 'widen', text: widen }] : []),
    { key: 'blocked', text: giveUp },
  ];
}

/** Opens a phase to its agent. */
export function openWithBrief(setup: Setup, run: Run, phase: Phase, fromDisk: Part[]): void {
  const conversation = conversationOf(run, phase);
  const { text, keys } = composeBrief(setup, run, phase, fromDisk, run.seen[conversation] ?? []);
  stateOf(run, phase.id).brief = text;
  markSeen(run, phase, ...keys);
}

export function markSeen(run: Run, phase: Phase, ...keys: string[]): void {
  const conversation = conversationOf(run, phase);
  run.seen[conversation] = [...(run.seen[conversation] ?? []), ...keys];
}
