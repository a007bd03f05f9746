import assert from 'node:assert/strict';
import { usualReply } from '../../tests/support/shop-model.ts';
import type { Server } from '../faults/site.ts';

export type Caller = Pick<Server, 'call'>;
export const task = 'Cents go missing when a bill is split';

export const play = async (server: Caller, workflow: string, inputs = {}) =>
  playOn(server, await server.call(workflow, { task, ...inputs }));

/** Plays every phase of a run, and of its children, as a client would: with one call each and no time to think. */
export async function playOn({ call }: Caller, first): Promise<string> {
  const { run } = first;
  let view = first;
  for (; view.status === 'running'; view = await call('status', { run, wait: 40 })) {
    for (const { phase_id: phase } of view.active) {
      const [{ name, input }] = usualReply({ phase }).calls;
      await call(name, { run, ...input });
    }
    for (const child of view.children?.filter(({ status }) => status === 'running') ?? [])
      await playOn({ call }, await call('status', { run: child.run, wait: 40 }));
  }
  assertEnded(view);
  return run;
}

/** A figure for a run that went wrong would mean nothing. */
export function assertEnded({ status, touched_files, reasons }): void {
  assert.equal(status, touched_files.length > 0 ? 'verified' : 'completed', reasons.join('\n'));
}

/** Starts a run, and returns the arguments that every call in its implementation phase takes. */
export async function startEditing({ call }: Caller) {
  const { run } = await call('orchestrate', { task, tier: 'trivial' });
  await call('status', { run, wait: 40 });
  return { run, phase_id: 'implementation' };
}

/** An edit that leaves the file as long as it was, however often it is made. */
export function flip(count: number) {
  const [old_text, new_text] = count % 2 === 0 ? ['end', 'END'] : ['END', 'end'];
  return { path: 'notes/a.md', old_text, new_text };
}
