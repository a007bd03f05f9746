import { type Allowance, defaultAllowance, startMeter } from './allowance.ts';
import type { Assignment } from './assignment.ts';
import { answerCalls } from './calls.ts';
import { type Conversation, hasHeard, messagesOf, openConversation } from './conversation.ts';
import { hideKey } from './hide-key.ts';
import type { Outcome } from './outcome.ts';
import { connect } from './request.ts';
import { restart } from './restart.ts';
import type { ApiSettings } from './settings.ts';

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
  const meter = startMeter(allowance, assignment.signal);
  const request = connect(api, assignment, allowance);
  const conversation = openConversation(assignment.file, api.key);

  for (;;) {
    if (await answerCalls(conversation, assignment)) return {};
    assignment.signal.throwIfAborted();
    const limit = assignment.overBudget() ?? meter.exhausted();
    if (limit) return { paused: limit };

    addMessages(conversation, assignment);
    const { outcome, usage } = await request(messagesOf(conversation.entries));
    recordReply(conversation, outcome);
    if (usage) await assignment.spent(usage);
    assignment.signal.throwIfAborted();

    const paused = await recover(outcome, conversation, assignment, meter);
    if (paused) return { paused: hideKey(paused, api.key) };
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
