import { join } from 'node:path';
import * as service from '../service/index.ts';
import type { Turn } from '../store/turns.ts';
import { printable } from '../visible.ts';
import { bullets, clip, inWords } from '../wording.ts';
import { baseAfterMoves } from '../workspace/history/git-moves.ts';
import { openWithoutKey } from './hosts.ts';
import { judgeChange, judgeHost } from './judge.ts';
import type { ServerOptions } from './settings.ts';

// The part of `gatechart hook` that needs the engine.

interface Verdict {
  forUser?: string;
  forAgent?: string;
  /** The ids of the findings that the agent should be sent back for. */
  blocking?: string[];
}

/** Claude Code shows no more than 10,000 characters of a hook's reply. */
const room = 8000;

/** Whether the agent worked through a gatechart run, which has judged these files or is still to. */
function isRunsWork(host: service.Host, { started_at }: Turn, tree: string): boolean {
  return service.recentRuns(host, 5).some(({ run: id, updated_at = '' }) => {
    const run = updated_at >= started_at ? service.readRun(host, id) : undefined;
    if (!run || run.judging || run.read_only || run.checkout) return false;
    return !run.ending || (run.undone ? run.base : run.evidence?.tree) === tree;
  });
}

export async function judgeTurn(turn: Turn, tree: string, options: ServerOptions): Promise<Verdict> {
  const host = judgeHost({ ...options, project: [turn.project] });
  if (isRunsWork(host, turn, tree)) return {};
  const { project, folder, git } = turn;
  // What a pull, a checkout or a stash brought is not the agent's work.
  const { base } = git
    ? await baseAfterMoves(service.placeOf(host, project), folder, turn.tree, git)
    : { base: turn.tree };
  if (base === tree) return {};
  const { open, run } = await judgeChange(host, { task: turn.prompt, since: { tree: base, folder } });
  const { status, reasons, evidence } = service.viewOf(open.setup.workflow, run);
  if (status === 'completed' || status === 'accepted') return {};
  if (status === 'verified') return { forUser: printable(`verified. ${evidence?.shown}`) };

  const more = `gatechart show ${run.id}`;
  const blocking = service.openFindings(run).filter(({ rule, weakens }) => weakens || rule === 'new-failures');
  const logOf = (log: string) => join(open.folder, 'logs', log);
  const forAgent =
    status === 'failed' && run.evidence
      ? [
          'gatechart ran the checks on your change, and they fail:',
          service.describeResults(run.evidence, logOf),
          ...run.evidence.notes,
          'Fix the cause, without weakening a test or a check. If it should stay as it is, tell the user why, and stop.',
        ]
      : [
          'gatechart found that your change may have weakened the checks:',
          bullets(blocking.map(({ message }) => message)),
          run.suspect_diff,
          'Put that back, and fix the code instead. If the task does call for it, tell the user why, and stop: they decide.',
        ];
  const next = status === 'needs_review' ? `${more} has the evidence; gatechart accept ${run.id} accepts it.` : more;
  return {
    forUser: printable(`${inWords(status)}.\n${clip(bullets(reasons), 1500, more)}\n${next}`),
    forAgent: clip(forAgent.filter(Boolean).join('\n'), room, more),
    blocking: blocking.map(({ id }) => id),
  };
}

/** Tells the server which of the client's subagents, if any, is about to hand in a phase. */
export function noteSubagent(
  call: { run: string; phase_id: string },
  type: string | undefined,
  options: ServerOptions,
) {
  service.noteSubmitter(openWithoutKey(call.run, options), call.phase_id, /^gatechart:(.+)/.exec(type ?? '')?.[1]);
}
