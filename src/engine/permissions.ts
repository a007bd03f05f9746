import type { Phase, Workflow } from '../catalog/workflow.ts';
import type { Run } from './run.ts';

/** A phase's tools in this run. A read-only run neither edits nor runs the project's checks, whatever its chart says. */
export function toolsOf(run: Run, phase: Phase): string[] {
  if (!run.read_only) return phase.tools;
  return phase.writes ? ['read_files', 'search', 'submit'] : phase.tools.filter((tool) => tool !== 'run_checks');
}

/** Whether a run of this workflow may edit the project or run its checks, until its chart says otherwise. */
export function canEdit({ phases }: Workflow): boolean {
  return phases.some(({ writes, kind }) => writes || kind === 'gate');
}

export function needsSnapshots(workflow: Workflow): boolean {
  return canEdit(workflow) || workflow.chart.meta?.report_file !== undefined;
}
