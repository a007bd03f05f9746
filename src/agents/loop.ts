import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { allFinished } from '../collections.ts';
import { learnSecret, redact } from '../redact.ts';
import { type Allowance, type ApiSettings, type Assignment, defaultAllowance } from './assignment.ts';
import {
  type Call,
  type Conversation,
  callsOf,
  hasHeard,
  messagesOf,
  openConversation,
  restart,
} from './conversation.ts';
import { connect, type Outcome } from './request.ts';

const nudge =
  'The phase is still open. Go on with a tool call, or end it with submit: completed, or blocked with a reason.';

/**
 * Runs an agent until a call returns `done`, or until it cannot go on: then `paused` has the cause and the remedy, and
 * running it again continues from its log. Rejects with the signal's reason when aborted.
 */
export async function runAgent(
  api: ApiSettings,
  assignment: Assignment,
  overrides: Partial<Allowance> = {},
): Promise<{ paused?: string }> {
  const allowance = { ...defaultAllowance, ...overrides };
  // Gateways take placeholders such as `test` for a key. Blanking every such word would garble the project's files.
  if (api.key.trim().length >= 8) learnSecret('API_KEY', api.key.trim());
  const meter = startMeter(allowance, assignment.signal);
  const request = connect(api, assignment, allowance);
  const conversation = openConversation(assignment.file);

  for (;;) {
    if (await answerCalls(conversation, assignment)) return {};
    assignment.signal.throwIfAborted();
    const limit = meter.exhausted();
    if (limit) return { paused: limit };

    addMessages(conversation, assignment);
    const { outcome, usage } = await request(messagesOf(conversation.entries));
    recordReply(conversation, outcome);
    await assignment.spent(usage);
    assignment.signal.throwIfAborted();

    const paused = await recover(outcome, conversation, assignment, meter);
    if (paused) return { paused: redact(paused) };
  }
}

/** Appends what the agent has not heard yet, or a nudge if it ended its turn with the phase still open. */
function addMessages(conversation: Conversation, { messages }: Assignment): void {
  for (const { id, text } of messages) {
    if (!hasHeard(conversation.entries, id)) conversation.record({ type: 'said', id, text });
  }
  const last = conversation.entries.at(-1);
  if (last?.type === 'reply' && !last.unfinished) conversation.record({ type: 'said', text: nudge });
}

function recordReply(conversation: Conversation, outcome: Outcome): void {
  if (outcome.next === 'discard') conversation.record({ type: 'said', text: outcome.note });
  if (outcome.next === 'keep') {
    conversation.record({ type: 'reply', content: outcome.content, unfinished: outcome.unfinished });
  }
}

/** Makes ready for the next request, or says why there can be none. */
async function recover(
  outcome: Outcome,
  conversation: Conversation,
  assignment: Assignment,
  meter: ReturnType<typeof startMeter>,
): Promise<string | undefined> {
  switch (outcome.next) {
    case 'keep':
    case 'discard':
      return meter.replied(outcome.idle);
    case 'retry':
      return meter.backOff(outcome.cause, outcome.retryAfterMs);
    case 'restart':
      return (await restart(conversation, assignment)) && !outcome.thenPause ? meter.restarted() : outcome.paused;
    case 'pause':
      return outcome.paused;
  }
}

const interrupted = 'Interrupted: this call may have run in full, in part or not at all. Check before repeating it.';
const afterInterruption = 'Not run: the turn was interrupted.';
const afterDone = 'Not run: an earlier call in this reply ended your turn.';

const EndsPhase = z.object({ phase_status: z.enum(['completed', 'blocked']) });

/**
 * Answers whichever calls of the latest reply have no result yet, and says whether one of them ended the agent's work.
 * It goes by the log alone, so it serves a reply that has just arrived and one that a dead process left behind.
 */
async function answerCalls(conversation: Conversation, assignment: Assignment): Promise<boolean> {
  const { entries } = conversation;
  const reply = entries.findLastIndex((entry) => entry.type === 'reply');
  const [brief] = assignment.messages;
  const outdated = brief !== undefined && !hasHeard(entries, brief.id);
  let done = false;

  for (;;) {
    const calls = callsOf(entries, reply);
    const open = calls.filter((call) => !call.result);
    const [next] = open;
    if (!next) return done;

    const ended = calls.some((call) => call.result?.done);
    if (ended || outdated || next.started || calls.some((call) => call.result?.text === interrupted)) {
      const text = next.started ? interrupted : ended ? afterDone : afterInterruption;
      conversation.record({ type: 'result', call: next.id, text, isError: true, done: false });
      continue;
    }

    assignment.signal.throwIfAborted();
    const mayComplete = !calls.some((call) => call.result?.isError);
    const run = async (call: Call) => {
      const result = await assignment.call(call.name, call.input, { mayComplete });
      conversation.record({ type: 'result', call: call.id, ...result });
      done ||= result.done;
    };
    const reads = leadingReads(open, assignment);
    if (reads.length > 0) {
      // None may write to the log after its lock is released.
      await allFinished(reads.map(run));
    } else {
      conversation.record({ type: 'started', call: next.id });
      await run(next);
    }
  }
}

/** A read that would end the phase is not among them: it has to see first whether the others failed. */
function leadingReads(calls: Call[], { tools }: Assignment): Call[] {
  const onlyReads = (call: Call) =>
    tools.some((tool) => tool.name === call.name && tool.readOnly) && !EndsPhase.safeParse(call.input).success;
  const other = calls.findIndex((call) => !onlyReads(call));
  return other < 0 ? calls : calls.slice(0, other);
}

/** Counts against an allowance. Each method that returns a string has found it used up: that is the cause and remedy. */
function startMeter(allowance: Allowance, signal: AbortSignal) {
  const deadline = Date.now() + allowance.totalMs;
  let turns = 0;
  let idleReplies = 0;
  let failures = 0;
  let restarts = 0;

  return {
    exhausted(): string | undefined {
      const remedy = 'without finishing its phase. Resume to let it go on, or cancel the run.';
      if (turns >= allowance.turns) return `The agent took ${turns} turns ${remedy}`;
      if (Date.now() >= deadline) return `The agent worked for ${minutes(allowance.totalMs)} ${remedy}`;
      return undefined;
    },

    /** Counts a reply. `idle` says what was wrong with one that took the work no further. */
    replied(idle?: string): string | undefined {
      turns += 1;
      failures = 0;
      idleReplies = idle ? idleReplies + 1 : 0;
      if (idleReplies <= allowance.nudges) return undefined;
      return `The agent made no progress in ${idleReplies} replies. ${idle} Resume to let it try again, or cancel the run.`;
    },

    restarted(): string | undefined {
      if (++restarts <= allowance.restarts) return undefined;
      return `The agent's conversation overflowed or was refused ${restarts} times. Resume to let it go on, or cancel and split the task.`;
    },

    /** Counts a failed request and waits until the next may be made. */
    async backOff(cause: string, retryAfterMs: number): Promise<string | undefined> {
      if (retryAfterMs > allowance.longestWaitMs) {
        return `The API asks for a wait of ${minutes(retryAfterMs)}: ${cause}. Resume after that.`;
      }
      if (failures >= allowance.retries) {
        return `The API failed ${failures + 1} times in a row: ${cause}. Check the network, ANTHROPIC_BASE_URL and status.claude.com, then resume.`;
      }
      // The jitter keeps parallel agents from returning together.
      const wait = allowance.firstWaitMs * 2 ** failures++ * (1 - Math.random() / 4);
      await sleep(Math.max(wait, retryAfterMs), undefined, { signal }).catch(() => signal.throwIfAborted());
      return undefined;
    },
  };
}

function minutes(ms: number): string {
  return `${Math.ceil(ms / 60_000)} min`;
}
