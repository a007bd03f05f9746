import type { Action } from '../service/page-actions.ts';
import type { PageReplies, PageRequest } from '../service/run-page.ts';

/** The page's way to gatechart: through an MCP client, or straight to `gatechart ui`. */
export interface Connection {
  /** Resolves to the reply's JSON. Like `act`, it rejects with the server's own words. */
  ask(request: PageRequest): Promise<string>;
  act(action: Action): Promise<unknown>;
  /** Whether the server knows that this page's actions come from a person. */
  mayDecide: boolean;
  /** What to tell the person when no answer comes. */
  silence: string;
  /** Shown in a conversation, where there is little room. */
  isEmbedded: boolean;
  /** Tells the client's model that the run can go on. False if there is no way to. */
  nudge(run: string): Promise<boolean>;
  /** Goes to a run, or to the list. */
  open(run: string | undefined): void;
}

/** How a connection says what to show. */
export type Show = (connection: Connection, run: string | undefined) => void;

export async function read<Part extends PageRequest['part']>(
  connection: Connection,
  request: PageRequest & { part: Part },
): Promise<PageReplies[Part]> {
  return JSON.parse(await connection.ask(request));
}
