import type * as z from 'zod';
import { agentNamed, withPrompt } from '../assemble.ts';
import type { Chart, PhaseMeta } from '../chart.ts';
import type { Library } from '../library.ts';
import { attempt, describeProblem, type Fault, type KeyPath, nearest, unknown } from '../problems.ts';
import { shapeOf } from '../shapes.ts';
import type { Shelf } from '../shelf.ts';
import { descendants, type State, type Use } from '../states.ts';
import { fieldsOf, schemaFaults } from './json-schema.ts';

const checkKinds = ['test', 'types', 'lint', 'build'];

function referenceFaults<T>(noun: string, name: string | undefined, shelf: Shelf<T>, at: KeyPath): Fault[] {
  if (name === undefined) return [];
  const { value, problems } = attempt(() => shelf.find(name));
  if (value !== undefined) return [];
  if (problems.length === 0) return [{ at, message: unknown(noun, name, shelf.names()) }];
  return problems.map((problem) => ({ at, message: `The ${noun} "${name}" is broken. ${describeProblem(problem)}` }));
}

function useFaults(noun: string, { type, params, at }: Use, known: Record<string, z.ZodType>): Fault[] {
  const schema = Object.hasOwn(known, type) ? known[type] : undefined;
  if (!schema) return [{ at: [...at, 'type'], message: unknown(noun, type, Object.keys(known)) }];
  const { faults } = shapeOf(params ?? {}, schema, [...at, 'params']);
  return faults.map((fault) => ({ ...fault, message: `In the params of ${type}: ${fault.message}` }));
}

function* roleFaults({ agent, gate, confirm, automatic, clean = [] }: PhaseMeta, at: KeyPath): Generator<Fault> {
  if (confirm !== undefined && (gate || agent !== undefined)) {
    yield {
      at,
      message: `"confirm" asks the user, so it cannot go with "${gate ? 'gate' : 'agent'}". Make them two phases.`,
    };
  }
  if (confirm === undefined && !gate && agent === undefined) {
    yield { at, message: 'A phase needs "agent", "gate: true" or "confirm".' };
  }
  if (automatic && clean.length === 0) {
    yield {
      at: [...at, 'automatic'],
      message: '"automatic" needs "clean": the checks that let the phase complete by itself.',
    };
  }
  // Any other name may be one of the project's own checks.
  for (const kind of clean.filter((name) => !checkKinds.includes(name) && nearest(name, checkKinds))) {
    yield { at: [...at, 'clean'], message: unknown('kind of check', kind, checkKinds) };
  }
}

function* outputFaults({ output, cites = [] }: PhaseMeta, at: KeyPath): Generator<Fault> {
  const faults = output ? schemaFaults({ type: 'object', ...output }, [...at, 'output']) : [];
  if (faults.length > 0) return yield* faults;
  if ((output?.type ?? 'object') !== 'object') {
    yield {
      at: [...at, 'output', 'type'],
      message: 'An output is an object. Put this value in one of its "properties".',
    };
  }
  const fields = fieldsOf(output);
  for (const field of cites.filter((name) => !fields.includes(name))) {
    yield { at: [...at, 'cites'], message: unknown('output field', field, fields) };
  }
}

function* phaseFaults(own: PhaseMeta, at: KeyPath, library: Library): Generator<Fault> {
  const promptFaults = referenceFaults('prompt', own.prompt, library.prompts, [...at, 'prompt']);
  const meta = promptFaults.length > 0 ? own : withPrompt(own, library);
  yield* referenceFaults('agent', meta.agent, library.agents, [...at, 'agent']);
  if (promptFaults.length > 0) return yield* promptFaults;

  const agent = attempt(() => agentNamed(meta.agent, library)).value;
  const known = Object.keys(library.vocabulary.tools);
  const faults = [...roleFaults(meta, at), ...outputFaults(meta, at)];
  for (const [index, tool] of (meta.tools ?? []).entries()) {
    if (!known.includes(tool)) {
      faults.push({ at: [...at, 'tools', index], message: unknown('tool', tool, known) });
    } else if (own.tools && agent && !agent.tools.includes(tool)) {
      // Only the state's own list is held to this: a shared prompt serves many agents, and may name a tool that one lacks.
      const message = `A phase can only narrow its agent's tools, and ${agent.name} has no ${tool}. It has: ${agent.tools.join(', ')}.`;
      faults.push({ at: [...at, 'tools', index], message });
    }
  }
  for (const fault of faults) {
    const key = fault.at[at.length];
    if (key === undefined || key in own) {
      yield fault;
    } else {
      yield { at: [...at, 'prompt'], message: `In "${String(key)}" of the prompt "${own.prompt}": ${fault.message}` };
    }
  }
}

function* settingFaults({ meta = {} }: Chart, library: Library): Generator<Fault> {
  const { inputs = {}, recall = {} } = meta;
  for (const [name, schema] of Object.entries(inputs)) yield* schemaFaults(schema, ['meta', 'inputs', name]);
  for (const key of ['state_file', 'report_file'] as const) {
    yield* referenceFaults('template', meta[key], library.templates, ['meta', key]);
  }
  for (const [input, file] of Object.entries(recall)) {
    const at = ['meta', 'recall', input];
    if (!Object.hasOwn(inputs, input)) yield { at, message: unknown('input', input, Object.keys(inputs)) };
    yield* referenceFaults('report file', file, library.templates, at);
  }
}

/** What is wrong with the things that a chart names: guards, actions, agents, tools, prompts, templates and schemas. */
export function* nameFaults(chart: Chart, root: State, library: Library): Generator<Fault> {
  yield* settingFaults(chart, library);
  for (const { config, at, branches } of descendants(root)) {
    if (config.meta) yield* phaseFaults(config.meta, [...at, 'meta'], library);
    for (const { guard, actions } of branches) {
      if (guard) yield* useFaults('guard', guard, library.vocabulary.guards);
      for (const action of actions) yield* useFaults('action', action, library.vocabulary.actions);
    }
  }
}
