import { listed } from '../../wording.ts';
import { git } from '../../workspace/history/git.ts';
import { readAccount } from '../../workspace/history/ledger-log.ts';
import { diskReader } from '../../workspace/history/versions.ts';
import type { Remark } from '../evidence.ts';
import type { GateSetup } from '../run-check.ts';

/** Files that the run edited and that something else has put back, as they were at its start or in the last commit. */
export async function vanishedEdits({
  place: { root },
  runDir,
}: Pick<GateSetup, 'place' | 'runDir'>): Promise<Remark[]> {
  const read = diskReader(root);
  const gone: string[] = [];
  for (const [path, history] of readAccount(runDir).histories) {
    const steps = history.filter(({ incidental }) => !incidental);
    const [first, last, now] = [steps[0]?.before?.id, steps.at(-1)?.after?.id, read(path)?.id];
    if (!now || now === last || first === last) continue;
    const committed = () => git({ cwd: root }, ['rev-parse', `HEAD:./${path}`]).then(String, () => '');
    if (now === first || (await committed()).trim() === now) gone.push(path);
  }
  const message = `The run's edit to ${listed(gone)} is gone: something put the file back, as git stash or git checkout would.`;
  return gone.length > 0 ? [{ rule: 'vanished-edits', message }] : [];
}
