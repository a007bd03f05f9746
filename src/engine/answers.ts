import type { Phase } from '../catalog/workflow.ts';
import { Refusal } from '../refusal.ts';
import { describeNetwork } from '../workspace/processes/network.ts';
import { answerKey, markSeen, openWithBrief, type Part } from './brief.ts';
import { activePhases, phaseOf } from './chart.ts';
import {
  type Acceptance,
  blockedPhases,
  isLive,
  note,
  type Question,
  type Run,
  type Setup,
  stateOf,
  statusOf,
  tell,
} from './run.ts';

// What the user's answers and decisions do to a run.

export interface Answer {
  answer?: string;
  confirmed?: boolean;
  /** Absent if the client's model passed it on. */
  by?: Acceptance['by'];
}

export interface Answered extends Answer {
  type: 'answered';
  /** The question that the answer was given to. */
  question: number | undefined;
  /** For each open phase, the parts of its brief that come from disk. */
  sections: Map<string, Part[]>;
}

/** The chart's own confirmation, if that is what an answer now would be for. */
export function confirmingPhase({ workflow }: Setup, run: Run): Phase | undefined {
  const phase = run.question && blockedPhases(run).length === 0 ? phaseOf(workflow, run.question.phase_id) : undefined;
  return phase?.kind === 'confirm' ? phase : undefined;
}

const assent =
  /^(yes|yep|yeah|ok|okay|sure|approved?|confirm(ed)?|proceed|continue|go (ahead|on)|lgtm|(looks|sounds) \w+)\b/i;

/** A boolean confirms a plan, and so does a bare yes. Other words correct it, unless they could be read either way. */
export function isConfirmed({ answer = '', confirmed }: Answer): boolean {
  if (confirmed !== undefined) return confirmed;
  if (/^(y|yes|true)[.!]?$/i.test(answer)) return true;
  if (!assent.test(answer) || /\b(but|except|instead)\b/i.test(answer)) return false;
  throw new Refusal(
    'That could confirm the plan or correct it. Answer again with confirmed: true to go ahead, or confirmed: false and what to change.',
  );
}

const answerText = ({ answer, confirmed }: Answer) =>
  [confirmed === undefined ? '' : confirmed ? 'yes' : 'no', answer].filter(Boolean).join('. ') || undefined;

export function assertResumable(setup: Setup, run: Run, given: Answer): void {
  const [answer, [blocked]] = [answerText(given), blockedPhases(run)];
  if (run.ending === 'needs_review') {
    throw new Refusal(
      `Run ${run.id} has ended needs_review, and no answer that you pass accepts a finding. Call resume with only run, which asks the user or says how they can.`,
    );
  }
  if (run.ending) {
    throw new Refusal(
      `Run ${run.id} has ended ${run.ending}, so it cannot be resumed. Start a new run; follows: "${run.id}" carries its findings over.`,
    );
  }
  if (blocked && answer === undefined) {
    throw new Refusal(
      `Run ${run.id} is blocked: ${blocked.reason} Call resume again with an answer that unblocks it, or cancel.`,
    );
  }
  if (answer === undefined || blocked) return;
  if (!run.question) {
    throw new Refusal(`Run ${run.id} is ${statusOf(run)} and has asked nothing. Call resume again without answer.`);
  }
  if (run.question.type === 'approval' && !/^(n|no|false|deny|denied|declined?)\b/i.test(answer)) {
    throw new Refusal(
      `Only the user can approve that, with \`gatechart approve ${run.id}\` in a terminal or in the run view. To go on without it, answer "no".`,
    );
  }
  if (confirmingPhase(setup, run)) isConfirmed(given);
}

export function resume(setup: Setup, run: Run, event: Answered): void {
  assertResumable(setup, run, event);
  if (run.question?.id !== event.question) {
    throw new Refusal(`That question was just answered. Call status {run: "${run.id}"}.`);
  }
  run.pause = undefined;
  run.left_tree = undefined;
  const answer = answerText(event);
  if (answer !== undefined) takeAnswer(setup, run, answer, event.by);
  if (run.driver === 'api') return;
  // The client may be a fresh chat, so it gets briefs that assume nothing.
  run.seen = {};
  for (const [id, sections] of event.sections) {
    if (stateOf(run, id).brief !== undefined) openWithBrief(setup, run, phaseOf(setup.workflow, id), sections);
  }
}

function takeAnswer({ workflow }: Setup, run: Run, answer: string, by: Answer['by']): void {
  const record = (phase: Phase, question: string) => {
    const index = run.answers.push({ phase_id: phase.id, question, answer, by }) - 1;
    if (run.driver === 'client' || phase.kind === 'confirm') return;
    tell(run, phase.id, `The user answered: ${answer}`);
    markSeen(run, phase, answerKey(index));
  };
  const blocked = activePhases(workflow, run).filter(({ id }) => stateOf(run, id).status === 'blocked');
  for (const phase of blocked) {
    const state = stateOf(run, phase.id);
    record(phase, `Blocked: ${state.reason}`);
    Object.assign(state, { status: 'in_progress', reason: undefined });
  }
  if (blocked.length > 0 || !run.question) return;
  const asker = phaseOf(workflow, run.question.phase_id);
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

/** The approval that the run waits for, if it is still the one with this id. */
export function awaitedApproval(run: Run, id: number): Question {
  if (run.question?.type === 'approval' && run.question.id === id && isLive(run)) return run.question;
  throw new Refusal(`Run ${run.id} is not waiting for that approval.`);
}

/** A person's decision on an approval. Returns what they were asked. */
export function decide(run: Run, id: number, allowed: boolean): Question {
  const question = awaitedApproval(run, id);
  if (!allowed) decline(run, question);
  run.question = undefined;
  if (allowed && question.network) {
    run.lacks = undefined;
    run.baseline = 'pending';
  }
  return question;
}

/** What an allowed command's result starts with. */
export const allowedLead = (command: string) => `The user allowed \`${command}\`.`;

function decline(run: Run, { phase_id, command, network }: Question, words = ''): void {
  run.question = undefined;
  if (network) {
    run.lacks = undefined;
    note(run, `The checks were not allowed to reach ${describeNetwork(network)}, so those that need it fail.`);
  } else tell(run, phase_id, `The user did not allow \`${command}\`, so it did not run. ${words}`.trimEnd());
}
