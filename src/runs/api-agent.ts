import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { addUsage, defaultModels, type Grant, grantFor, type Quote } from '../agents/usage.ts';
import { guardsTheWeb } from '../catalog/hooks.ts';
import type { Phase } from '../catalog/workflow.ts';
import { agentOf, composeBrief, conversationOf, personaOf } from '../engine/brief.ts';
import { toolsOf } from '../engine/chart.ts';
import { type Run, stateOf } from '../engine/run.ts';
import { Refusal } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { tools } from '../tools/all.ts';
import { jsonSchemaOf, schemaOf } from '../tools/tool.ts';
import { learnSecrets } from '../workspace/search/secrets.ts';
import { sectionsFromDisk } from './brief-sections.ts';
import { dispatch } from './dispatch.ts';
import { parentOf, spendingAround } from './family.ts';
import { catalogOf } from './host.ts';
import { commit, type OpenRun, until } from './open.ts';

export const apiIsOff =
  'The api driver is off in this server. Start it with GATECHART_API_KEY set, or with --driver api and ANTHROPIC_API_KEY';

/** Has a phase's agent work on the Anthropic API until the phase is done or parked. Returns why the run must pause, if it must. */
export async function runPhaseAgent(open: OpenRun, phase: Phase, signal: AbortSignal): Promise<string | undefined> {
  const { api } = open.host.settings;
  if (!api) throw new Refusal(`${apiIsOff}.`);
  const { runAgent } = await import('../agents/loop.ts');
  const { setup } = open;
  await learnSecrets(open.place);
  const agent = agentOf(setup.workflow, phase);
  const run = open.read();
  const { brief, visit } = stateOf(run, phase.id);
  const withTools = (text = '') => `${text}\nTools: ${toolsOf(run, phase).join(', ')}`;
  const conversation = encodeURIComponent(conversationOf(run, phase));
  const folder = join(open.folder, 'conversations');
  mkdirSync(folder, { recursive: true });

  const file = join(folder, `${conversation}.jsonl`);
  async function freshBrief() {
    const { text, keys } = composeBrief(setup, open.read(), phase, await sectionsFromDisk(open, phase), []);
    await commit(open, { type: 'conversationRestarted', phase: phase.id, keys });
    return withTools(text);
  }
  // The brief leaves out what its conversation has had, so it will not do if that conversation's log was deleted.
  const isLost = () => !existsSync(file) && !phase.region && run.usage[agent.name] !== undefined;

  const persona = personaOf(setup, phase).map(({ text }) => text);
  const converse = async () =>
    runAgent(api, {
      file,
      // Read afresh, so that a run paused by a wrong model name can be resumed with the right one.
      model: catalogOf(open.place.project).config().models[agent.tier] ?? defaultModels[agent.tier],
      system: persona.join('\n\n'),
      web: agent.web && !open.setup.hooks.some(guardsTheWeb),
      tools: tools
        .filter(({ name, handsIn }) => handsIn || agent.tools.includes(name))
        .map((tool) => ({
          name: tool.name,
          description: tool.description,
          input_schema: jsonSchemaOf(schemaOf(tool)),
          readOnly: tool.effect === 'read',
        })),
      messages: [
        { id: String(visit), text: isLost() ? await freshBrief() : withTools(brief) },
        ...run.scratch
          .filter(({ id, phase_id }) => phase_id === phase.id && id > visit)
          .map(({ id, text }) => ({ id: String(id), text })),
      ],
      freshBrief,
      async call(name, args, { mayComplete }) {
        try {
          const tool = tools.find((candidate) => candidate.name === name);
          if (!tool) throw new Refusal(withTools(`There is no tool ${name}.`));
          const reply = await dispatch(open, { tool, args, caller: 'api', ownPhase: phase.id, mayComplete, signal });
          return { text: reply.text || 'Done.', pictures: reply.pictures, isError: reply.failed, done: reply.done };
        } catch (error) {
          signal.throwIfAborted();
          if (!(error instanceof Refusal)) throw error;
          return { text: error.message, isError: true, done: false };
        }
      },
      reserve: (quote) => reserve(open, phase, quote, api.maxCost, signal),
      async spent(turn) {
        await commit(open, { type: 'spent', phase: phase.id, total: (before) => turn && addUsage(before, turn) });
      },
      signal,
    });
  return (await withLock(folder, conversation, converse, signal)).paused;
}

/** Agents that work in parallel, or on one task list, share the cap. One waits while what the others may yet spend leaves it too little. */
async function reserve(
  open: OpenRun,
  phase: Phase,
  quote: Quote,
  maxCost: number,
  signal: AbortSignal,
): Promise<Grant> {
  const parent = parentOf(open);
  const grantIn = (run: Run) => {
    const around = parent && spendingAround(open, parent);
    const others = Object.keys(run.phases).filter((id) => id !== phase.id && stateOf(run, id).status === 'in_progress');
    return grantFor(
      quote,
      [...Object.values(run.usage), ...(around?.spent ?? [])],
      [...others.map((id) => run.reserved[id] ?? 0), ...(around?.reserved ?? [])],
      maxCost,
    );
  };
  for (;;) {
    let grant: Grant | undefined;
    const dollars = (run: Run) => {
      grant = grantIn(run);
      return grant && 'dollars' in grant ? grant.dollars : 0;
    };
    // This also clears what a killed process had reserved for the phase.
    const record = () => commit(open, { type: 'reserved', phase: phase.id, dollars });
    await (parent ? withLock(parent.folder, 'spending', record, signal) : record());
    if (grant) return grant;
    await until(open, (run) => grantIn(run) !== undefined, signal);
  }
}
