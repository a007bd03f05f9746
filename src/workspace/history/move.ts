import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, Refusal } from '../../refusal.ts';
import { rename, syncFolder } from '../files/durable.ts';
import type { Move } from '../files/moves.ts';
import { foldersAbove } from '../files/paths.ts';
import type { Place } from '../files/projects.ts';
import { readInventory } from './inventory.ts';
import type { Ledger } from './ledger.ts';
import { carryRules } from './scope.ts';

/** One rename, so that it happens whole or not at all. The ledger records it as it would a command's, ignored files included. */
export function makeMove({ root }: Place, runDir: string, ledger: Ledger, { from, to }: Move): Promise<void> {
  return ledger.during([], async () => {
    // Undo can follow such a folder as a whole, but knows nothing of what is in it.
    const unkept = readInventory(runDir, 'latest')?.unkept;
    const closed = [from, to].flatMap(foldersAbove).find((folder) => unkept?.has(folder));
    if (closed) {
      throw new Refusal(
        `Undo keeps no copy of ${closed}, so nothing moves in or out of it. Copy with run_command, or ask the user.`,
      );
    }
    const [source, target] = [join(root, from), join(root, to)];
    try {
      mkdirSync(dirname(target), { recursive: true });
      rename(source, target);
    } catch (error) {
      throw new Refusal(`Nothing was moved (${messageOf(error)}). Fix that and retry.`);
    }
    carryRules(runDir, from, to);
    for (const path of [source, target]) syncFolder(dirname(path));
  });
}
