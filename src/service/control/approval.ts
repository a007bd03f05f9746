import { callJob, isLive, type Question, type Run, tell } from '../../engine/run.ts';
import { postToolUse } from '../../hooks/post-tool-use.ts';
import { Refusal } from '../../refusal.ts';
import { runAgentCommand } from '../../tools/agent-command.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import type { Host } from '../host.ts';
import { track } from '../jobs/worker.ts';
import { deliver, holdCall, reportOf } from './calls.ts';

export function decline(run: Run, question: Question, words = ''): void {
  run.question = undefined;
  tell(run, question.phase_id, `The user did not allow \`${question.command}\`, so it did not run. ${words}`.trimEnd());
}

/**
 * A person's decision on running one command outside the sandbox. Call this only for elicitation, the run view or an
 * interactive terminal: no tool that a model can call may reach it. The command then runs in the background.
 */
export async function decide(host: Host, open: OpenRun, questionId: number, isAllowed: boolean): Promise<void> {
  const { question } = open.read();
  const phase = open.setup.workflow.phases.find(({ id }) => id === question?.phase_id);
  const stale = new Refusal(`Run ${open.id} is not waiting for that approval.`);
  if (!phase || question?.type !== 'approval' || question.id !== questionId) throw stale;
  const { command = '' } = question;
  const key = callJob(questionId);

  await open.update(
    (run) => {
      if (run.question?.id !== questionId || !isLive(run)) throw stale;
      if (!isAllowed) return decline(run, question);
      run.question = undefined;
      holdCall(run, key, phase.id);
    },
    { event: 'approval', phase: phase.id, command, allowed: isAllowed },
  );
  if (!isAllowed) return;
  track(host, open, key, async (signal) => {
    const context = { open, place: open.place, phase, signal };
    const result = open.inTurn(async () => {
      const ran = await runAgentCommand(context, command, 'none');
      const { said } = await postToolUse(context, 'run_command', { command }, ran);
      return { text: [ran.text, ...said].join('\n') };
    }, signal);
    await deliver(open, key, phase.id, `The user allowed \`${command}\`. ${await reportOf(result)}`, signal);
  }).catch(console.error);
}
