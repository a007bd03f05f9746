import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { attempt } from '../refusal.ts';
import { namesIn } from '../workspace/files/lookup.ts';
import { removeOlder } from '../workspace/files/owners.ts';
import { GitPosition } from '../workspace/history/git-moves.ts';
import { openDocument, readDocument } from './document.ts';
import { withLock } from './locks.ts';

/** What the stop hook keeps of another program's agent, from a prompt until the next. */
const Turn = z.object({
  /** The client's own name for it, if it has one. */
  id: z.string().optional(),
  project: z.string(),
  prompt: z.string(),
  started_at: z.string(),
  /** The files at the prompt, the folder that took that snapshot, and where the user's repository stood. */
  tree: z.string(),
  folder: z.string(),
  git: GitPosition.optional(),
  /** The files when the agent last stopped, and what the user has yet to be told of them. */
  judged: z.string().optional(),
  untold: z.string().optional(),
  /** The agent stopped only to wait for its subagents. */
  isWaiting: z.boolean().optional(),
  /** For each time that it was sent back, the findings' ids. */
  sent: z.array(z.array(z.string())),
});
export type Turn = z.infer<typeof Turn>;

export interface Session {
  turn: Turn | undefined;
  /** Also deletes the snapshot folders of earlier turns. */
  save(turn: Turn): void;
  /** Ends the turn, so that it cannot be taken for the next if that fails to begin. Gives a folder for the next. */
  next(): string;
}

const keptMs = 7 * 24 * 3600_000;

/** Gives a client's session to one hook at a time: it may have been installed twice. */
export function inSession<T>(home: string, id: string, work: (session: Session) => Promise<T>): Promise<T> {
  const sessions = join(home, 'sessions');
  const folder = join(sessions, createHash('sha256').update(id).digest('hex').slice(0, 16));
  const file = join(folder, 'turn.json');
  const remove = (path: string) => rmSync(path, { recursive: true, force: true });
  if (mkdirSync(folder, { recursive: true, mode: 0o700 })) removeOlder(sessions, keptMs);
  return withLock(folder, 'hook', () =>
    work({
      turn: attempt(() => readDocument(file, Turn)),
      save(turn) {
        openDocument(file, Turn, turn).write();
        const folders = namesIn(folder).filter((name) => name.startsWith('files-'));
        for (const path of folders.map((name) => join(folder, name))) if (path !== turn.folder) remove(path);
      },
      next() {
        remove(file);
        return join(folder, `files-${randomUUID()}`);
      },
    }),
  );
}
