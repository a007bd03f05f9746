import { setTimeout as sleep } from 'node:timers/promises';

const MINUTE = 60_000;

/** What one call of `runAgent` may use. A resumed run gets it afresh. */
export const defaultAllowance = {
  turns: 150,
  totalMs: 60 * MINUTE,
  /** One reply. The SDK's `timeout` does not bound a stream that keeps sending. */
  replyMs: 30 * MINUTE,
  silenceMs: 3 * MINUTE,
  /** Further tries after replies in a row that called no tool. */
  nudges: 3,
  /** New conversations. A history that the API keeps refusing would otherwise use up the budget. */
  restarts: 5,
  /** Further tries after failed requests in a row. The wait doubles each time. */
  retries: 6,
  firstWaitMs: 500,
  /** The longest `retry-after` that is waited out. */
  longestWaitMs: MINUTE,
};
export type Allowance = typeof defaultAllowance;

/** Counts against an allowance. Each method that returns a string has found it used up: that is the cause and remedy. */
export function startMeter(allowance: Allowance, signal: AbortSignal) {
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
  return `${Math.ceil(ms / MINUTE)} min`;
}
