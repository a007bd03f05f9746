import type { Remark } from '../evidence.ts';
import type { Submission } from '../submission.ts';

/** To put back, exactly, a test or a setting that an earlier run's finding was about, is to mend that finding. */
export async function unlessPutBack(
  { snapshots, base, round, weakened = [] }: Submission,
  remarks: Remark[],
): Promise<Remark[]> {
  const mended = new Map<string | undefined, string>();
  for (const { run, file, from, to } of weakened.filter(({ file }) => remarks.some((each) => each.file === file))) {
    const isChanged = async (a: string, b: string) => (await snapshots.changes(a, b)).some(({ path }) => path === file);
    // The earlier run's trees may have been pruned.
    const differs = await Promise.all([isChanged(to, base), isChanged(from, round.tree)]).catch(() => [true]);
    if (!differs.includes(true)) mended.set(file, run);
  }
  const notes = [...mended].map(([file, run]) => ({
    rule: 'put-back',
    note: true,
    message: `${file} is again as it was before run ${run}.`,
  }));
  return [...remarks.filter(({ file }) => !mended.has(file)), ...notes];
}
