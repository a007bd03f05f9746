import { approvedCall } from '../engine/advance.ts';
import { assertAmendable } from '../engine/amendments.ts';
import {
  type Answer,
  allowedLead,
  assertResumable,
  awaitedApproval,
  confirmingPhase,
  isConfirmed,
} from '../engine/answers.ts';
import type { Part } from '../engine/brief.ts';
import { activePhases, phaseOf } from '../engine/chart.ts';
import { childrenPhase } from '../engine/children.ts';
import { blockedPhases, type Run, type Status, stateOf, statusOf } from '../engine/run.ts';
import { redact } from '../redact.ts';
import { Refusal } from '../refusal.ts';
import { updateMemory } from '../store/memory.ts';
import { together } from '../workspace/processes/network.ts';
import { learnSecrets } from '../workspace/search/secrets.ts';
import { apiIsOff } from './api-agent.ts';
import { sectionsFromDisk } from './brief-sections.ts';
import { runAgentCommand } from './commands.ts';
import { completePhase } from './completion.ts';
import { childrenOf } from './family.ts';
import { recordAcceptance } from './findings.ts';
import { holdTree } from './holds.ts';
import { afterTool } from './hooks.ts';
import { deliver, startJobs, track } from './jobs.ts';
import { commit, inTurn, type OpenRun } from './open.ts';
import { recoverAbandoned } from './recovery.ts';

/** Sets a run going again, with the user's answer if it waits for one. `assertSeen` may refuse the run as it now is. */
export async function resumeRun(open: OpenRun, given: Answer = {}, assertSeen?: (run: Run) => void): Promise<void> {
  const { host, setup } = open;
  if (given.answer) await learnSecrets(open.place);
  assertSeen?.(open.read());
  const isParent = childrenPhase(setup.workflow, open.read()) !== undefined;
  if (isParent) await resumeChildren(open, given);
  const own = isParent ? {} : given;
  const reply = { answer: redact(own.answer?.trim() ?? '') || undefined, confirmed: own.confirmed, by: own.by };
  const run = open.read();
  // What is left to do is a person's, and it is for the interface to ask them.
  if (run.ending === 'needs_review' && (reply.answer ?? reply.confirmed) === undefined) return;
  assertDrivable(open, run);
  assertResumable(setup, run, reply);

  const sections = new Map<string, Part[]>();
  for (const phase of run.driver === 'client' ? activePhases(setup.workflow, run) : []) {
    if (stateOf(run, phase.id).brief !== undefined) sections.set(phase.id, await sectionsFromDisk(open, phase));
  }
  const record = () => commit(open, { type: 'answered', ...reply, question: run.question?.id, sections });
  const takeUp = () => (run.read_only ? record() : holdTree(host, run, record));
  const confirming = (reply.answer ?? reply.confirmed) !== undefined && confirmingPhase(setup, run);
  if (confirming) {
    // Within the turn, so that of two answers to one confirmation only the first counts.
    await inTurn(open, async () => {
      await takeUp();
      await track(open, `confirm:${run.question?.id}`, 'call', (signal) =>
        completePhase(open, confirming, { confirmed: isConfirmed(reply) }, signal),
      );
    });
  } else await takeUp();
  startJobs(open);
}

/** Sets a list's paused runs going, and passes an answer to the first that waits for one. */
async function resumeChildren(open: OpenRun, given: Answer): Promise<void> {
  assertDrivable(open, open.read());
  await recoverAbandoned(open.host);
  const inStatus = (...statuses: Status[]) =>
    childrenOf(open).filter(({ read }) => statuses.includes(statusOf(read())));
  const [asking] = (given.answer ?? given.confirmed) === undefined ? [] : inStatus('waiting', 'blocked');
  if (asking) await resumeRun(asking, given);
  // One that was blocked when it was paused takes only an answer.
  for (const child of inStatus('paused').filter(({ read }) => blockedPhases(read()).length === 0))
    await resumeRun(child);
  await commit(open, { type: 'childMoved' });
}

function assertDrivable({ host }: OpenRun, { ending, driver }: Run): void {
  if (!ending && driver === 'api' && !host.settings.api) throw new Refusal(`${apiIsOff}, then resume this run.`);
}

/** Changes a live run's task, and sets it going again. A plan that waits to be confirmed is thereby corrected. */
export async function amendRun(open: OpenRun, given: string): Promise<void> {
  const run = open.read();
  assertAmendable(run);
  assertDrivable(open, run);
  await learnSecrets(open.place);
  const record = () => commit(open, { type: 'amended', text: redact(given.trim()) });
  const amended = await inTurn(open, () => (run.read_only ? record() : holdTree(open.host, run, record)));
  if (amended.ending) return;
  await resumeRun(open, confirmingPhase(open.setup, amended) && { confirmed: false, answer: 'The task has changed.' });
}

/**
 * A person's decision on one command outside the sandbox, or on the network for the project's checks. Call this only
 * for a form, the run view or an interactive terminal: no tool that a model can call may reach it.
 */
export async function decide(open: OpenRun, question: number, allowed: boolean): Promise<void> {
  const { phase_id, command, network } = awaitedApproval(open.read(), question);
  if (network) {
    const list = allowed ? 'granted' : 'declined';
    await updateMemory(open.place, (memory) => Object.assign(memory, { [list]: together(memory[list], network) }));
  }
  await commit(open, { type: 'decided', question, allowed });
  startJobs(open);
  if (!allowed || command === undefined) return;

  const [key, phase] = [approvedCall(question), phaseOf(open.setup.workflow, phase_id)];
  track(open, key, 'call', (signal) => {
    const execute = async () => {
      const result = await runAgentCommand(open, phase, { command, approved: true }, signal);
      return afterTool(open, phase, 'run_command', { command }, result, signal);
    };
    const call = { key, phase: phase.id, lead: allowedLead(command) };
    return deliver(open, call, inTurn(open, execute, signal), signal);
  }).catch(console.error);
}

/** `recordAcceptance`, and then the merge of a run that waited in its checkout. No tool that a model can call may reach it. */
export async function acceptFindings(open: OpenRun, word: Parameters<typeof recordAcceptance>[1]): Promise<void> {
  for (const each of await recordAcceptance(open, word)) startJobs(each);
}
