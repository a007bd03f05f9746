import { messageOf } from '../../refusal.ts';
import { withLock } from '../../store/locks.ts';
import { readMemory } from '../../store/memory.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import { writeStateFile } from '../../workspace/files/state-folder.ts';
import type { Host } from '../host.ts';
import { renderTemplate } from './templates.ts';

export function renderStateFile(host: Host, open: OpenRun, file: string): string {
  return renderTemplate(open, open.read(), file, host.store.journal(open.id));
}

/** Rewrites the run's state file, if it is the latest run to use it. The file is only a view, so failing to is no failure of the run. */
export async function refreshStateFile(host: Host, open: OpenRun): Promise<void> {
  const file = open.setup.workflow.chart.meta?.state_file;
  try {
    if (!file || readMemory(open.place).latest[file] !== open.id) return;
    await withLock(open.folder, 'view', () => writeStateFile(open.place, file, renderStateFile(host, open, file)));
  } catch (error) {
    console.error(`gatechart: could not write .claude/${file}: ${messageOf(error)}`);
  }
}
