import type { Decision } from '../mcp/page-calls.ts';
import type { PageReplies, PageRequest } from '../service/run-page.ts';

/** The page's way to gatechart: through an MCP client, or straight to `gatechart ui`. */
export interface Connection {
  /** Resolves to the reply's JSON, and rejects with the server's own words. */
  call(name: string, args: object): Promise<string>;
  /** Absent if the server cannot know that this page's calls come from a person. */
  decide?(decision: Decision): Promise<unknown>;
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
  return JSON.parse(await connection.call('run_view', request));
}
