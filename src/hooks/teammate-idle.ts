import * as z from 'zod';
import type { Output } from '../engine/run.ts';
import type { ToolContext } from '../tools/tool.ts';
import { fire } from './fire.ts';

/** TeammateIdle: why a parallel region may not stop yet. Nobody redoes its share, so it may not hand that in blank. */
export async function teammateIdle({ open, phase, signal }: ToolContext, output: Output): Promise<string | undefined> {
  if (!phase.region) return undefined;
  const owed = phase.kind === 'gate' ? [] : z.array(z.string()).catch([]).parse(phase.output?.required);
  const blank = owed.filter((field) => z.string().trim().length(0).safeParse(output[field]).success);
  if (blank.length > 0) {
    return `${phase.id} still owes ${blank.join(' and ')}. Say what you found, even if that is nothing.`;
  }
  const payload = { phase_id: phase.id, teammate_name: phase.agent, team_name: open.setup.workflow.name, output };
  return (await fire(open, { event: 'TeammateIdle', subject: phase.id, payload }, signal))?.objection;
}
