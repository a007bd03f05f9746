import type { Usage } from '../engine/run.ts';
import type { Picture } from '../workspace/files/content.ts';
import type { Grant, Quote } from './usage.ts';

/** One agent's work on one phase, and everything that the loop needs from the run. */
export interface Assignment {
  /** The conversation's append-only log, one per agent and region. The caller holds its lock. */
  file: string;
  model: string;
  system: string;
  web: boolean;
  /** `readOnly`: safe to repeat and to run beside others, and ends a phase only when given a `phase_status`. */
  tools: { name: string; description: string; input_schema: object; readOnly: boolean }[];
  /** The phase's brief, then answers and notes. Those that the conversation has not had yet are appended. */
  messages: { id: string; text: string }[];
  /** A brief that stands alone, for a new conversation. */
  freshBrief(): Promise<string>;
  /**
   * `done`: the phase completed, is blocked or awaits the user.
   * `mayComplete` is false after a failed call in the same reply.
   */
  call(
    name: string,
    input: unknown,
    options: { mayComplete: boolean },
  ): Promise<{ text: string; pictures?: Picture[]; isError: boolean; done: boolean }>;
  /** Sets aside part of the spending cap, before each request. */
  reserve(quote: Quote): Promise<Grant>;
  /** Releases that, and durably records what the reply cost if one began, whether or not it was of use. */
  spent(turn: Usage | undefined): void | Promise<void>;
  signal: AbortSignal;
}

/** How the `api` driver reaches Anthropic. Only the server's own launch sets these, never a project or a tool call. */
export interface ApiSettings {
  key: string;
  baseUrl?: string;
  /** Dollars a run. */
  maxCost: number;
}

/** What one call of `runAgent` may use. A resumed run gets it afresh. */
export const defaultAllowance = {
  turns: 150,
  totalMs: 60 * 60_000,
  /** One reply. The SDK's `timeout` does not bound a stream that keeps sending. */
  replyMs: 30 * 60_000,
  silenceMs: 3 * 60_000,
  /** Further tries after replies in a row that called no tool. */
  nudges: 3,
  /** Fresh starts of the conversation. A history that the API keeps refusing would otherwise use up the budget. */
  restarts: 5,
  /** Further tries after failed requests in a row. The wait doubles each time. */
  retries: 6,
  firstWaitMs: 500,
  /** The longest `retry-after` that is waited out. */
  longestWaitMs: 60_000,
};
export type Allowance = typeof defaultAllowance;
