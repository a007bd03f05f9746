import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { markStart } from '../gates/unversioned.ts';
import { redact } from '../redact.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { inSession, type Session, type Turn } from '../store/turns.ts';
import { excerpt } from '../wording.ts';
import { allowedFolders, contains } from '../workspace/files/projects.ts';
import { gitPosition } from '../workspace/history/git-moves.ts';
import { repositoryOf } from '../workspace/history/repository.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { learnSecrets, learnVariables } from '../workspace/search/secrets.ts';
import { type ServerOptions, settingsFrom, variable } from './settings.ts';

// `gatechart hook`, for Claude Code and Codex. It runs at every prompt and every stop, so it loads the engine only
// once it has a change to judge.

const HookInput = z.object({
  hook_event_name: z.string(),
  session_id: z.string(),
  cwd: z.string(),
  turn_id: z.string().nullish(),
  prompt: z.string().nullish(),
  stop_hook_active: z.boolean().nullish(),
  background_tasks: z.array(z.object({ type: z.string() })).catch([]),
  /** Present only inside a subagent. */
  agent_id: z.string().nullish(),
  agent_type: z.string().nullish(),
  tool_input: z.object({ run: z.string(), phase_id: z.string() }).optional().catch(undefined),
});
type HookInput = z.infer<typeof HookInput>;

/** `reason` sends the agent back, and `systemMessage` is for the user. Codex refuses any other key. */
interface Reply {
  decision?: 'block';
  reason?: string;
  systemMessage?: string;
}

const mostRounds = 3;

const telling = (message: string | undefined): Reply => (message ? { systemMessage: `gatechart: ${message}` } : {});
const byHand = 'gatechart judge judges all that is uncommitted.';

async function readInput(): Promise<HookInput> {
  try {
    if (process.stdin.isTTY) throw new Error('it is a terminal');
    return HookInput.parse(JSON.parse((await text(process.stdin)) || 'null'));
  } catch (error) {
    const issues = error instanceof z.ZodError ? error.issues : undefined;
    const cause = issues?.map(({ path, message }) => [...path, message].join(': ')).join('; ') ?? messageOf(error);
    throw new Refusal(
      `gatechart hook needs a hook's JSON object on stdin, with hook_event_name, session_id and cwd (${cause}). A client sends that: set it up with gatechart install claude-code --hook, or codex --hook. By hand, use gatechart judge.`,
    );
  }
}

/** The agent may have changed folder since the client started. If it has gone to another worktree, its work is there. */
function projectOf({ cwd }: HookInput, { project }: ServerOptions): string | undefined {
  const [started, here] = [variable('CLAUDE_PROJECT_DIR') ?? cwd, repositoryOf(cwd)?.top];
  const hasLeft = here !== undefined && here !== repositoryOf(started)?.top;
  return allowedFolders(project ?? [], hasLeft ? here : started)[0];
}

/** Records the files as they are, so that nothing from before is blamed on the agent. */
async function begin(session: Session, input: HookInput, options: ServerOptions): Promise<Turn | undefined> {
  const [folder, project, { home }] = [session.next(), projectOf(input, options), settingsFrom(options)];
  // The home folder is no project, and neither is one around the store.
  if (!project || contains(project, home)) return undefined;
  const place = { project, root: project, home };
  const started_at = new Date().toISOString();
  learnVariables(process.env);
  const [tree, git] = await Promise.all([
    openSnapshots(place, folder).take(),
    gitPosition(project),
    markStart(folder),
    learnSecrets(place),
  ]);
  const prompt = excerpt(redact(input.prompt ?? ''), 2000);
  const turn = { id: input.turn_id ?? undefined, project, prompt, started_at, tree, folder, git, sent: [] };
  session.save(turn);
  return turn;
}

async function prompted(session: Session, input: HookInput, options: ServerOptions): Promise<Reply> {
  const last = session.turn;
  if (last && (last.isWaiting || (last.id && last.id === input.turn_id))) return {};
  const turn = await begin(session, input, options);
  const wasCutShort = last?.prompt && !last.judged && turn?.project === last.project && turn.tree !== last.tree;
  return telling(wasCutShort ? `The last turn was cut short, so what changed in it was not judged. ${byHand}` : '');
}

async function stopped(session: Session, input: HookInput, options: ServerOptions): Promise<Reply> {
  const { turn } = session;
  if (!turn) {
    const isProject = await begin(session, input, options);
    return telling(isProject && `The files were not recorded when this turn began, so it was not judged. ${byHand}`);
  }
  if (input.background_tasks.some(({ type }) => /subagent|teammate|workflow/.test(type))) {
    session.save({ ...turn, isWaiting: true });
    return {};
  }
  const { project, folder } = turn;
  const tree = await openSnapshots({ project, root: project, home: settingsFrom(options).home }, folder).take();
  // Saved first, so that files which cannot be judged are not tried again at every stop.
  const judged = { ...turn, judged: tree, untold: undefined, isWaiting: false };
  session.save(judged);
  if (tree === turn.tree) return {};
  if (tree === turn.judged) return telling(turn.untold);

  const { judgeTurn } = await import('./turn-verdict.ts');
  const { forUser, forAgent, blocking = [] } = await judgeTurn(turn, tree, options);
  const sent = input.stop_hook_active ? turn.sent : [];
  const isNews = blocking.some((id) => !sent.flat().includes(id));
  if (!isNews || sent.length >= mostRounds) return telling(forUser);
  session.save({ ...judged, untold: forUser, sent: [...sent, blocking] });
  return { decision: 'block', reason: forAgent };
}

async function answer(input: HookInput, options: ServerOptions): Promise<Reply> {
  const { hook_event_name: event, session_id, agent_id, agent_type, tool_input } = input;
  if (event === 'PreToolUse' && tool_input) {
    const { noteSubagent } = await import('./turn-verdict.ts');
    noteSubagent(tool_input, (agent_id && agent_type) || undefined, options);
  }
  if (agent_id || !/^(SessionStart|UserPromptSubmit|Stop)$/.test(event)) return {};
  return inSession(settingsFrom(options).home, session_id, async (session) => {
    if (event === 'Stop') return stopped(session, input, options);
    if (event === 'UserPromptSubmit') return prompted(session, input, options);
    // A session also starts again after its conversation is compacted, in the middle of a turn.
    if (!session.turn) await begin(session, input, options);
    return {};
  });
}

/** Never exits with 2, which both clients take for a block. */
export async function hook(options: ServerOptions): Promise<void> {
  const reply = await answer(await readInput(), options).catch((error) =>
    telling(`Nothing was judged. ${redact(messageOf(error))}`),
  );
  if (Object.keys(reply).length > 0) console.log(JSON.stringify(reply));
}
