import * as z from 'zod';
import { isCommand, type Workflow } from '../catalog/workflow.ts';
import { memoized } from '../collections.ts';
import { callDeadline } from '../deadline.ts';
import { parseArguments } from '../engine/arguments.ts';
import { Output } from '../engine/run.ts';
import { runUri } from '../engine/uris.ts';
import { viewOf } from '../engine/view.ts';
import { limits, tooLarge } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import { amendRun, resumeRun } from '../runs/answers.ts';
import { commitRun } from '../runs/commit.ts';
import { catalogOf, type Host, workflowsOf } from '../runs/host.ts';
import { openRun } from '../runs/open.ts';
import { recoverAbandoned } from '../runs/recovery.ts';
import { pageOf } from '../runs/resources.ts';
import { inputsOf, StartArguments, type StartRequest, startRun, Text } from '../runs/start.ts';
import { cancelRun, undo } from '../runs/stopping.ts';
import { tools } from '../tools/all.ts';
import type { Tool } from '../tools/tool.ts';
import type { UndoResult } from '../workspace/history/undo.ts';
import { answerInTime, callTool, clientSchemaOf, type Reply, viewWhenNeeded, type Waiter } from './calls.ts';
import { overview } from './overview.ts';
import { readResource } from './resources.ts';

/** Something that a client can call. Over MCP, each is a tool. */
export interface Operation {
  name: string;
  description: string;
  group: 'command' | 'control' | 'agent';
  input: z.ZodType;
  /** What it may do to the project: only read it, only add to gatechart's own records, or change it. */
  impact: 'reads' | 'records' | 'changes';
  perform(host: Host, args: unknown, waiter: Waiter): Promise<Reply>;
}

interface Definition<T> extends Omit<Operation, 'input' | 'perform'> {
  input: z.ZodType<T>;
  perform(host: Host, args: T, waiter: Waiter): Promise<Reply>;
}

function operation<T>({ input, perform, ...rest }: Definition<T>): Operation {
  return {
    ...rest,
    input,
    perform: (host, args, waiter) => perform(host, parseArguments(input, args, `Call ${rest.name} again.`), waiter),
  };
}

async function start(host: Host, request: StartRequest, waiter: Waiter) {
  const deadline = callDeadline();
  return { view: await viewWhenNeeded(await startRun(host, request, waiter.signal), deadline, waiter) };
}

/** Each built-in workflow is a command of its own name, with its inputs as arguments. */
function command(workflow: Workflow): Operation {
  const { task, ...common } = StartArguments.shape;
  return operation({
    name: workflow.name,
    description: workflow.description,
    group: 'command',
    input: z.strictObject({ task: workflow.chart.meta?.default_task ? task : Text, ...common, ...inputsOf(workflow) }),
    impact: workflow.phases.some(({ writes }) => writes) ? 'changes' : 'records',
    perform: (host, { task, project, driver, context, ...inputs }, waiter) =>
      start(host, { workflow: workflow.name, task, project, driver, context, inputs }, waiter),
  });
}

const run = z.string();
const OfRun = z.object({ run });
const Answer = z.preprocess((value) => (['boolean', 'number'].includes(typeof value) ? String(value) : value), Text);

/** What an undo did, or would do, under the names that clients and `--json` get. */
export function undoReply({ restored, others, offered, lost, left }: UndoResult, isDryRun = false) {
  const files = isDryRun ? { would_restore: restored } : { restored };
  return { ...files, changed_by_others: others, offered, cannot_restore: lost, left_in_place: left };
}

/** The operations that are neither a built-in workflow nor an agent tool. */
const fixed = [
  operation({
    name: 'run_workflow',
    description: 'Start any workflow that inspect gatechart://workflows lists.',
    group: 'command',
    input: z.strictObject({ workflow: z.string(), ...StartArguments.shape, inputs: Output.optional() }),
    impact: 'changes',
    perform: start,
  }),
  operation({
    name: 'status',
    description: 'Where a run stands; `wait` seconds for it to need you. No run: projects, checks, runs.',
    group: 'control',
    input: z.strictObject({ run: run.optional(), wait: z.number().min(0).optional() }),
    impact: 'reads',
    perform: async (host, { run, wait = 0 }, waiter) =>
      run
        ? { view: await viewWhenNeeded(openRun(host, run), callDeadline(wait), waiter) }
        : { data: await overview(host) },
  }),
  operation({
    name: 'resume',
    description:
      "Continue a run, even in a fresh chat, with the user's `answer` or `confirmed` if it asked. `amend`: how they changed the task. On needs_review, asks them to accept.",
    group: 'control',
    input: z.strictObject({
      run,
      answer: Answer.optional(),
      confirmed: z.boolean().optional(),
      amend: Text.optional(),
    }),
    impact: 'changes',
    async perform(host, { run, amend, ...answer }, waiter) {
      const deadline = callDeadline();
      const open = openRun(host, run);
      const hasAnswer = (answer.answer ?? answer.confirmed) !== undefined;
      if (hasAnswer && amend?.trim()) throw new Refusal('Pass amend by itself: it replaces any open question.');
      await (amend?.trim() ? amendRun(open, amend) : resumeRun(open, answer));
      return { view: await viewWhenNeeded(open, deadline, waiter) };
    },
  }),
  operation({
    name: 'cancel',
    description: 'Stop a run. Its changes stay until undo.',
    group: 'control',
    input: z.strictObject({ run }),
    impact: 'records',
    async perform(host, { run }) {
      const open = openRun(host, run);
      await cancelRun(open);
      return { view: viewOf(open.setup.workflow, open.read()) };
    },
  }),
  operation({
    name: 'undo',
    description: "Revert a run's changes. `also`: others' to these paths too; `all`: to any. `redo` reverses it.",
    group: 'control',
    input: z.strictObject({
      run,
      also: z.array(z.string()).optional(),
      all: z.boolean().optional(),
      dry_run: z.boolean().optional(),
      redo: z.boolean().optional(),
    }),
    impact: 'changes',
    async perform(host, { run, ...options }) {
      const open = openRun(host, run);
      const data = undoReply(await undo(open, options), options.dry_run);
      const offer = data.offered
        ? `Not undone yet: offered files were handed in as the run's change, but written with other tools, such as your own or the user's editor. To revert them too, call undo ${JSON.stringify({ run, also: data.offered })}; redo reverses that.`
        : `Ask the user whether changed_by_others are theirs; undo {run: "${run}", also: [paths]} reverts those that are not.`;
      return {
        view: viewOf(open.setup.workflow, open.read()),
        data: data.changed_by_others.length > 0 ? { ...data, next: offer } : data,
      };
    },
  }),
  operation({
    name: 'commit',
    description:
      "If the user asks: commit an ended run's change, with the runs it follows and nothing else. `message`: what and why, in the repository's style. Never pushes.",
    group: 'control',
    input: z.strictObject({ run, message: Text.optional(), also: z.array(z.string()).optional() }),
    impact: 'changes',
    async perform(host, { run, ...options }) {
      const made = await commitRun(openRun(host, run), options);
      return { data: { ...made, pull_request: `${runUri(run)}/pull-request` } };
    },
  }),
  operation({
    name: 'inspect',
    description: 'Read a gatechart:// URI: runs/ID/diff, /evidence, /report, /journal, workflows, skills.',
    group: 'control',
    input: z.strictObject({ uri: z.string() }),
    impact: 'reads',
    perform: async (host, { uri }) => ({ text: pageOf((await readResource(host, uri)).text, uri) }),
  }),
];

function agentTool(tool: Tool): Operation {
  return {
    name: tool.name,
    description: `${tool.description} ${tool.effect === 'read' ? 'Needs no run.' : 'In a run.'}`,
    group: 'agent',
    input: clientSchemaOf(tool),
    impact: tool.effect === 'read' ? 'reads' : tool.effect === 'control' ? 'records' : 'changes',
    perform: (host, args, waiter) => callTool(host, tool, args, waiter),
  };
}

export function allOperations(): Operation[] {
  return [...workflowsOf(catalogOf()).filter(isCommand).map(command), ...fixed, ...tools.map(agentTool)];
}

/** Only the operation that is asked for is built, so that a first call does not pay to load every chart. */
const operationNamed = memoized((name: string): Operation => {
  const tool = tools.find((each) => each.name === name);
  return fixed.find((each) => each.name === name) ?? (tool ? agentTool(tool) : command(catalogOf().workflow(name)));
});

export async function perform(host: Host, name: string, args: unknown, waiter: Waiter): Promise<Reply> {
  const found = operationNamed(name);
  if (JSON.stringify(args ?? {}).length > limits.requestBytes) throw new Refusal(tooLarge);
  const call = { name, run: OfRun.safeParse(args).data?.run, readsOnly: found.impact === 'reads' };
  return answerInTime(host, call, waiter, async (patient) => {
    await recoverAbandoned(host);
    return found.perform(host, args, patient);
  });
}
