import { type Run, statusOf } from '../../engine/run.ts';
import type { JournalEntry } from '../../store/runs.ts';

/** Where each phase, and the run as a whole, stands. */
export function positionOf(run: Run) {
  const phases = Object.entries(run.phases).map(([phase, { status, visit, reason }]) => ({
    event: 'phase',
    phase,
    status,
    visit,
    reason,
  }));
  return [...phases, { event: 'status', status: statusOf(run), iteration: run.iteration, reason: run.pause }];
}

/** Journal entries for what has moved since an earlier position. */
export function movesSince(before: ReturnType<typeof positionOf>, run: Run): JournalEntry[] {
  return positionOf(run)
    .filter((now, index) => now.status !== 'pending' && JSON.stringify(now) !== JSON.stringify(before[index]))
    .map((move) => ({ at: run.updated_at, ...move }));
}
