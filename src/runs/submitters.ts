import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Phase } from '../catalog/workflow.ts';
import { stateOf } from '../engine/run.ts';
import { textIn } from '../workspace/files/lookup.ts';
import type { OpenRun } from './open.ts';

// A call does not show which of a client's conversations made it, and a model's word for that is not taken. The
// client's own hook says so, just before each hand-in.

const fileOf = (open: OpenRun, { id }: Phase) => join(open.folder, `submitter-${stateOf(open.read(), id).visit}`);

/** `agent` is the subagent that is about to hand in, or undefined for the client's main conversation. */
export function noteSubmitter(open: OpenRun, phaseId: string, agent: string | undefined): void {
  const phase = open.setup.workflow.phases.find(({ id }) => id === phaseId);
  if (!phase?.review) return;
  if (agent) writeFileSync(fileOf(open, phase), agent);
  else rmSync(fileOf(open, phase), { force: true });
}

/** Whether a review is being handed in by its own agent's subagent, which wrote none of the change. */
export function isIndependent(open: OpenRun, phase: Phase): boolean {
  const isAuthor = open.setup.workflow.phases.some(({ agent, writes }) => writes && agent === phase.agent);
  return phase.review && !isAuthor && textIn(fileOf(open, phase)) === phase.agent;
}
