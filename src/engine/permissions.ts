import type { Phase } from '../catalog/workflow.ts';
import type { Run } from './run.ts';

/** A phase's tools in this run. A read-only run neither edits nor runs the project's checks, whatever its chart says. */
export function toolsOf(run: Run, phase: Phase): string[] {
  if (!run.read_only) return phase.tools;
  return phase.writes ? ['read_files', 'search', 'submit'] : phase.tools.filter((tool) => tool !== 'run_checks');
}
