import * as z from 'zod';
import type { Assignment } from './assignment.ts';
import { type Call, type Conversation, callsOf, hasHeard } from './conversation.ts';

const interrupted = 'Interrupted: this call may have run in full, in part or not at all. Check before repeating it.';
const afterInterruption = 'Not run: the turn was interrupted.';
const afterDone = 'Not run: an earlier call in this reply ended your turn.';

const EndsPhase = z.object({ phase_status: z.enum(['completed', 'blocked']) });

/**
 * Answers whichever calls of the latest reply have no result yet, and says whether one of them ended the agent's work.
 * It goes by the log alone, so it serves a reply that has just arrived and one that a dead process left behind.
 */
export async function answerCalls(conversation: Conversation, assignment: Assignment): Promise<boolean> {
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

/** Rejects only once all have settled, so that none writes to the log after its lock is released. */
async function allFinished(work: Promise<void>[]): Promise<void> {
  await Promise.allSettled(work);
  await Promise.all(work);
}
