import * as z from 'zod';
import { isCommand, type Workflow } from '../catalog/workflow.ts';
import { parseArguments } from '../engine/arguments.ts';
import { Driver } from '../engine/run.ts';
import type { Host } from '../runs/host.ts';
import { catalogFor, stateFileNames, workflowsOf } from '../runs/host.ts';
import { inputsOf, StartArguments, Text } from '../runs/start.ts';
import { recentRuns } from './overview.ts';

const Input = z.object({
  type: z.unknown().optional(),
  description: z.string().optional(),
  enum: z.array(z.unknown()).optional(),
});

const declaredInputs = ({ chart }: Workflow) =>
  Object.entries(chart.meta?.inputs ?? {}).map(([name, schema]) => ({ name, ...Input.parse(schema) }));

/** `isTaskOnly`: for a client that cannot tell several arguments apart. */
export function listPrompts(host: Host, isTaskOnly: boolean) {
  return workflowsOf(catalogFor(host)).map((workflow) => ({
    name: workflow.name,
    description: workflow.description,
    arguments: [
      { name: 'task', description: 'What you want', required: !workflow.chart.meta?.default_task },
      { name: 'project', description: 'Its folder, where several are allowed' },
      ...declaredInputs(workflow).map(({ name, description }) => ({ name, description })),
    ].slice(0, isTaskOnly ? 1 : undefined),
  }));
}

/** Has the client's model start a workflow and see it through. Without `given`, the task is what the user typed. */
export function promptText(host: Host, name: string, given: Record<string, string> | undefined): string {
  const filled = Object.fromEntries(Object.entries(given ?? {}).filter(([, value]) => value !== ''));
  const workflow = catalogFor(host, filled.project).workflow(name);
  const task = workflow.chart.meta?.default_task || !given ? Text.optional() : Text;
  const schema = z.strictObject({ ...StartArguments.shape, task, ...inputsOf(workflow) });
  const args = parseArguments(schema, filled, `Fill in the ${name} prompt again.`);
  const { task: _, project, driver, context, ...inputs } = args;
  const [tool, call] = isCommand(workflow)
    ? [name, args]
    : ['run_workflow', { workflow: name, task: args.task, project, driver, context, inputs }];
  return [
    `Call gatechart's ${tool} tool with ${JSON.stringify(call)}.`,
    ...(given ? [] : ['Add `task`: all that I typed after the command, word for word.']),
    "Follow each brief that it returns, using gatechart's tools, until the run ends or has a question for me.",
    'Then tell me its status as given, with its reasons.',
  ].join('\n');
}

/** The values that an argument of a prompt or of a resource template can take. */
export function choicesFor(host: Host, of: { prompt?: string; template?: string }, argument: string): string[] {
  const catalog = catalogFor(host);
  const prompt = of.prompt === undefined ? undefined : catalog.workflow(of.prompt);
  const names = (items: { name: string }[]) => items.map(({ name }) => name);
  if (argument === 'project') return host.settings.folders;
  if (argument === 'driver') return Driver.options;
  if (argument === 'follows' || (of.template && argument === 'id')) return recentRuns(host, 20).map(({ run }) => run);
  if (of.template?.includes('://workflows/')) return catalog.workflowNames();
  if (of.template?.includes('://agents/')) return names(catalog.agents());
  if (of.template?.includes('://skills/')) return argument === 'name' ? names(catalog.skills()) : [];
  if (of.template?.includes('://state/')) return stateFileNames(workflowsOf(catalog));
  const input = prompt && declaredInputs(prompt).find(({ name }) => name === argument);
  return input?.type === 'boolean' ? ['true', 'false'] : (input?.enum ?? []).map(String);
}
