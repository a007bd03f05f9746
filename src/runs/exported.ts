import * as z from 'zod';
import type { Run } from '../engine/run.ts';
import { attempt, Refusal } from '../refusal.ts';
import { readTaskList, readyIn, type Task, type TaskList } from '../tasks/list.ts';
import { listedFiles } from '../wording.ts';
import { linkMode } from '../workspace/files/durable.ts';
import { resolvePath } from '../workspace/files/paths.ts';
import { privateGit } from '../workspace/history/capture.ts';
import { mergeText } from '../workspace/history/merge.ts';
import { compare, readObject, type TreeEntry } from '../workspace/history/objects.ts';
import { type Replacement, transact } from '../workspace/history/transaction.ts';
import { contentOf, diskReader } from '../workspace/history/versions.ts';
import { catalogOf, type Host, placeOf } from './host.ts';
import type { OpenRun } from './open.ts';
import { startRun } from './start.ts';
import { requestFor } from './ticks.ts';

// A task done on one machine and merged on another. Only files travel: what was made of them there counts for nothing.

const File = z.object({ base64: z.base64(), mode: z.enum(['100644', '100755']) }).nullable();
const Exported = z.object({
  task: z.string(),
  key: z.string(),
  files: z.array(z.object({ path: z.string(), before: File, after: File })),
});
type Exported = z.infer<typeof Exported>;

export const listIn = (host: Host, file: string) => readTaskList(placeOf(host, undefined), file);

function assertReady({ file, tasks }: TaskList, task: Task): void {
  if (readyIn(tasks).includes(task)) return;
  const why =
    task.state !== 'open'
      ? `is ${task.state}`
      : task.with
        ? `is done with ${task.with}`
        : `waits for ${task.needs.join(', ')}`;
  throw new Refusal(`${file}:${task.line}: ${task.id} ${why}.`);
}

/** Starts one ready task in the project itself, which is taken to be a clone for the purpose. Nothing is ticked. */
export function startTask(host: Host, file: string, id: string, signal: AbortSignal): Promise<OpenRun> {
  const list = listIn(host, file);
  const task = list.tasks.find((each) => each.id === id);
  if (!task) throw new Refusal(`${list.file} has no task ${id}.`);
  assertReady(list, task);
  const request = requestFor(list, task, { commit: false });
  const { phases } = catalogOf().workflow('tasks');
  const { workflow = '', inputs } = phases.find(({ children }) => children)?.children ?? {};
  return startRun(host, { ...request, workflow, inputs: { ...inputs, kind: task.kind } }, signal);
}

/** The change of a task's run, as JSON. */
export async function exportChange({ place, read }: OpenRun): Promise<string> {
  const { base = '', tree = base, listed } = read();
  const at = privateGit(place);
  const fileOf = (entry: TreeEntry | null) =>
    entry && { base64: readObject(at, entry.id)?.toString('base64'), mode: entry.gitMode };
  const files = [];
  for (const { path, before, after } of await compare(at, base, tree))
    files.push({ path, before: fileOf(before), after: fileOf(after) });
  return JSON.stringify({ task: listed?.ids.join(', '), key: listed?.key, files }, null, 2);
}

/** Starts a run whose checkout has the exported change, for the gate alone to judge, and then to merge and tick. */
export function startMerge(host: Host, file: string, json: string, commit: boolean, signal: AbortSignal) {
  const exported = attempt(() => Exported.parse(JSON.parse(json)));
  if (!exported) throw new Refusal('That is not a change that `gatechart tasks run` exported, or it holds a link.');
  const list = listIn(host, file);
  const task = list.tasks.find(({ key }) => key === exported.key);
  if (!task) throw new Refusal(`${list.file} has no task with the words that ${exported.task} had when it was run.`);
  assertReady(list, task);
  const request = { ...requestFor(list, task, { commit }), inputs: { kind: task.kind } };
  const change = (open: OpenRun, run: Run) => applyChange(open, run, exported);
  return startRun(host, { ...request, workflow: 'judge', driver: 'client', change }, signal);
}

/** Under the rules for an agent's edits, and line by line where the project has changed the same file since. */
async function applyChange({ place, folder, snapshots }: OpenRun, run: Run, { files }: Exported): Promise<void> {
  run.base = await snapshots.take();
  run.first_base = run.base;
  const read = diskReader(place.root);
  const replacements: Replacement[] = [];
  const conflicts: string[] = [];
  for (const { before, after, ...file } of files) {
    const { relative: path } = resolvePath(place, file.path, 'write');
    if (path === run.listed?.file) throw new Refusal(`The change edits ${path}, which only a merge may tick.`);
    const [from, to] = [before, after].map((each) => each && Buffer.from(each.base64, 'base64'));
    const current = read(path);
    const isUnmoved = from ? current?.bytes.equals(from) : !current;
    const merged =
      !isUnmoved && to && current && (await mergeText({ from: from ?? Buffer.alloc(0), to, onto: current.bytes }));
    const content = merged ? merged.content : to;
    if (current?.mode === linkMode || !(isUnmoved || (merged ? merged.isClean : !to && !current))) conflicts.push(path);
    const mode = before?.mode === after?.mode ? current?.mode : after?.mode === '100755' ? 0o755 : 0o644;
    if (content || current)
      replacements.push({ path, before: current, after: content ? contentOf(content, mode) : null });
  }
  if (conflicts.length > 0)
    throw new Refusal(`The change conflicts with the project in ${listedFiles(conflicts)}. Run its task again.`);
  transact(place, folder, 'edit', replacements);
}
