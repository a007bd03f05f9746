import type { Phase } from '../../catalog/workflow.ts';
import { completePhase } from '../../dispatch/completion.ts';
import { answerKey, markSeen, openWithBrief } from '../../engine/brief.ts';
import { activePhases } from '../../engine/router.ts';
import { callJob, type Run, stateOf, statusOf, tell } from '../../engine/run.ts';
import { Refusal } from '../../refusal.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import type { Host } from '../host.ts';
import { apiIsOff } from '../jobs/agent-job.ts';
import { gatherMaterial } from '../jobs/material.ts';
import { track } from '../jobs/worker.ts';
import { decline } from './approval.ts';
import { holdTree } from './holds.ts';

const assent = /^(y|yes|yep|yeah|true|ok|okay|sure|approved?|confirm(ed)?|proceed|continue|go|lgtm|looks|sounds|do)$/;
const filler = /^(ahead|on|good|fine|great|it|please|thanks|with|the|this|that|plan)$/;

/** "Yes, go ahead" confirms a plan. "Yes, but keep the old name" corrects it. */
function isYes(answer: string): boolean {
  const words = answer
    .toLowerCase()
    .split(/[\s,.!-]+/)
    .filter(Boolean);
  return words.some((word) => assent.test(word)) && words.every((word) => assent.test(word) || filler.test(word));
}

const isNo = (answer: string) => /^(n|no|false|deny|denied|declined?)\b/i.test(answer);

/** Sets a run going again, with the user's answer if it waits for one. */
export async function resumeRun(host: Host, open: OpenRun, given: string | undefined): Promise<void> {
  const answer = given?.trim() || undefined;
  const before = open.read();
  checkResumable(host, before, answer);
  const asker = open.setup.workflow.phases.find(({ id }) => id === before.question?.phase_id);
  const isConfirmation = answer !== undefined && asker?.kind === 'confirm' && !blockedPhase(before);
  const briefed = activePhases(open.setup.workflow, before).filter(({ id }) => stateOf(before, id).brief !== undefined);
  const material =
    before.driver === 'client' ? await Promise.all(briefed.map((phase) => gatherMaterial(open, phase))) : [];

  const revive = () =>
    open.update(
      (run) => {
        checkResumable(host, run, answer);
        if (run.question?.id !== before.question?.id) {
          throw new Refusal(`That question was just answered. Call status {run: "${run.id}"}.`);
        }
        run.pause = undefined;
        if (answer !== undefined) takeAnswer(open, run, asker, answer);
        if (run.driver === 'api') return;
        // The client may be a fresh chat, so it gets briefs that assume nothing.
        run.seen = {};
        for (const [index, phase] of briefed.entries()) {
          if (stateOf(run, phase.id).brief !== undefined) openWithBrief(open.setup, run, phase, material[index] ?? []);
        }
      },
      { event: 'resume', answer },
    );
  const takeUp = () => (before.read_only ? revive() : holdTree(host, before, revive));
  if (!isConfirmation) return void (await takeUp());
  // Within the turn, so that of two answers to one confirmation only the first counts.
  await open.inTurn(async () => {
    await takeUp();
    await track(host, open, callJob(before.question?.id), (signal) =>
      completePhase({ open, place: open.place, phase: asker, signal }, { confirmed: isYes(answer) }),
    );
  });
}

const blockedPhase = (run: Run) => Object.values(run.phases).find(({ status }) => status === 'blocked');

function checkResumable(host: Host, run: Run, answer: string | undefined): void {
  const blocked = blockedPhase(run);
  if (run.ending) {
    throw new Refusal(
      `Run ${run.id} has ended ${run.ending}, so it cannot be resumed. Start a new run; follows: "${run.id}" carries its findings over.`,
    );
  }
  if (run.driver === 'api' && !host.settings.api) throw new Refusal(`${apiIsOff}, then resume this run.`);
  if (blocked && answer === undefined) {
    throw new Refusal(
      `Run ${run.id} is blocked: ${blocked.reason} Call resume again with an answer that unblocks it, or cancel.`,
    );
  }
  if (answer !== undefined && !blocked && !run.question) {
    throw new Refusal(`Run ${run.id} is ${statusOf(run)} and has asked nothing. Call resume again without answer.`);
  }
  if (answer !== undefined && !blocked && run.question?.type === 'approval' && !isNo(answer)) {
    throw new Refusal(
      `Only the user can approve a command, with \`gatechart approve ${run.id}\` in a terminal or in the run view. To go on without it, answer "no".`,
    );
  }
}

function takeAnswer(open: OpenRun, run: Run, asker: Phase | undefined, answer: string): void {
  const record = (phase: Phase, question: string) => {
    const index = run.answers.push({ phase_id: phase.id, question, answer }) - 1;
    if (run.driver === 'client' || phase.kind === 'confirm') return;
    tell(run, phase.id, `The user answered: ${answer}`);
    markSeen(run, phase, answerKey(index));
  };
  const blocked = activePhases(open.setup.workflow, run).filter(({ id }) => stateOf(run, id).status === 'blocked');
  for (const phase of blocked) {
    const state = stateOf(run, phase.id);
    record(phase, `Blocked: ${state.reason}`);
    Object.assign(state, { status: 'in_progress', reason: undefined });
  }
  if (blocked.length > 0 || !asker || !run.question) return;
  if (run.question.type === 'approval') {
    decline(run, run.question, answer);
  } else if (asker.kind === 'confirm') {
    // A confirmation's question goes when its phase completes.
    record(asker, asker.instructions);
  } else {
    record(asker, run.question.message);
    run.question = undefined;
  }
}
