import type { Usage } from '../engine/usage.ts';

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
  ): Promise<{ text: string; isError: boolean; done: boolean }>;
  /** Asked before each request: the cause and remedy, if the run may spend no more. */
  overBudget(): string | undefined;
  /** Records a reply's cost durably, whether or not the reply was of use. */
  spent(turn: Usage): void | Promise<void>;
  signal: AbortSignal;
}
