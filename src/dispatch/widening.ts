import * as z from 'zod';
import { handles, send } from '../engine/router.ts';
import { stop } from '../hooks/stop.ts';
import { Refusal } from '../refusal.ts';
import type { ToolContext } from '../tools/tool.ts';
import { assertOpen } from './completion.ts';
import { adopt, observe } from './observation.ts';

const Need = z.object({ need_files: z.array(z.string()).min(1), reason: z.string().default('') });

/** The way back to whoever set the editable files. False if the output is no such request. */
export async function requestFiles(context: ToolContext, output: unknown): Promise<boolean> {
  const need = Need.safeParse(output).data;
  if (!need) return false;
  const { open, phase } = context;
  const { workflow } = open.setup;
  const before = open.read();
  if (!handles(workflow, before, phase, 'widen') || before.file_requests.length >= before.max_iterations) {
    throw new Refusal(`${phase.id} cannot ask for more files now. Finish without need_files, or submit as blocked.`);
  }
  // The agent's edits so far must not look as if they were made during the phase that it goes back to.
  const seen = before.change && (await observe(context));
  await open.update(
    (run) => {
      assertOpen(run, phase);
      if (seen) adopt(run, phase, seen);
      run.file_requests.push(
        `${phase.agent} asks to edit ${need.need_files.join(', ')}: ${need.reason}`.slice(0, 2000),
      );
      send(workflow, run, phase, 'widen');
      if (run.ending) stop(workflow, run, { tree: seen?.tree, unseen: run.touched_files });
    },
    { event: 'widen', phase: phase.id, ...need },
  );
  return true;
}
