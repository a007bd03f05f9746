import { statusOf } from '../engine/run.ts';
import { Refusal } from '../refusal.ts';
import { finishWork, openRun } from '../service/index.ts';
import { askApproval, isTerminal } from './asking.ts';
import { hostWithoutKey } from './hosts.ts';
import { indented, say } from './screen.ts';
import type { ServerOptions } from './settings.ts';

export async function approve(id: string, options: ServerOptions): Promise<void> {
  if (!isTerminal(process.stderr)) {
    throw new Refusal('Only a person can approve a command. Run this yourself, in an interactive terminal.');
  }
  const host = hostWithoutKey(id, options);
  const open = openRun(host, id);
  const run = open.read();
  const { question } = run;
  if (question?.type !== 'approval') throw new Refusal(`Run ${id} is ${statusOf(run)}, and has no command to approve.`);
  if (statusOf(run) !== 'waiting') throw new Refusal(`Run ${id} is ${statusOf(run)}. Resume it, then approve.`);

  const isAllowed = await askApproval(host, open, run, question);
  if (isAllowed === undefined) throw new Refusal(`\nNothing was decided here. Run ${id} is ${statusOf(open.read())}.`);
  if (isAllowed) say(process.stderr, 'Running it. Keep this terminal open until it ends.', 'quiet');
  await finishWork(host);

  const after = open.read();
  const report = after.scratch.findLast((told) => told.phase_id === question.phase_id && told.id > question.id);
  say(process.stdout, report ? indented(report.text) : `The command was stopped: the run is ${statusOf(after)}.`);
  if (after.ending) return;
  const alone = run.driver === 'api' ? `; if there is none, gatechart resume ${id}` : '';
  say(process.stdout, `The run goes on when its client next calls status${alone}.`, 'quiet');
}
