import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../../tests/support/folders.ts';
import { committed, gitIn } from '../../tests/support/git.ts';
import { fix, type Site } from '../faults/site.ts';
import { interfaces } from './interfaces.ts';
import { median, shown, timed } from './measure.ts';
import { flip, play, playOn, startEditing, task } from './playing.ts';
import { siteOf } from './sites.ts';

type Step = <T>(feature: string, work: () => Promise<T>) => Promise<T>;

// Each tour uses its features once, and leaves the project as it was.

async function tools(server, step: Step): Promise<void> {
  const call = (name: string, input = {}, feature = `\`${name}\``) => step(feature, () => server.call(name, input));
  await call('status', {}, '`status` with no run');
  const phase = await step('Start a trivial run', () => startEditing(server));
  const { run } = phase;
  await call('status', { run });
  await call('read_files', { ...phase, paths: ['src/bill.js', 'test/bill.test.js'] });
  await call('search', { ...phase, pattern: 'function split' });
  await call('edit_file', { ...phase, ...flip(0) });
  await call('write_file', { ...phase, path: 'notes/long.md', content: 'A line of text.\n'.repeat(5000) });
  await call('delete_file', { ...phase, path: 'notes/c.md' });
  await call('move_file', { ...phase, path: 'notes/b.md', to: 'notes/moved/b.md' });
  await call('run_command', { ...phase, command: 'true' });
  await call('run_checks', phase);
  await call('inspect', { uri: `gatechart://runs/${run}/diff` }, '`inspect` the diff');
  await step('Read the journal', () => server.read(`gatechart://runs/${run}/journal`));
  await call('resume', { run, amend: `${task}, among three` }, 'Amend the task');
  for (const name of ['resume', 'cancel', 'undo']) await call(name, { run });
}

async function workflows(server, step: Step): Promise<void> {
  for (const workflow of ['orchestrate', 'team_orchestrate', 'coder', 'docs', 'ask', 'deep_dive']) {
    const inputs = workflow === 'deep_dive' ? { refresh: true } : {};
    const played = await step(`All of \`${workflow}\``, () => play(server, workflow, inputs));
    if (!['ask', 'deep_dive'].includes(workflow)) await server.call('undo', { run: played });
  }
}

async function endings(server, step: Step, { project }: Site): Promise<void> {
  const git = gitIn(project);
  const phase = await startEditing(server);
  const { run } = phase;
  // The same change again would be accepted already.
  await server.call('edit_file', { ...phase, ...fix, new_text: `() => share + ${Math.random()}` });
  await server.call('submit', { ...phase, output: { untested: 'No test can show it.' } });
  await step('Accept findings', () => server.accept(run));
  assert.equal((await server.call('status', { run })).status, 'accepted');
  await step('`commit`', () => server.call('commit', { run, message: 'Add a little to each share' }));
  git('reset', '--hard', 'HEAD~');

  const request = { task, tier: 'trivial', isolate: true };
  const isolated = await step('Start an isolated run', () => server.call('orchestrate', request));
  await step('Its edit, gate and merge', () => playOn(server, isolated));
  await server.call('undo', { run: isolated.run });

  const list = { workflow: 'tasks', inputs: { file: 'tasks.md' } };
  await step('All of a list of one task', async () => playOn(server, await server.call('run_workflow', list)));
  git('reset', '--hard');
}

/** What only the command line offers. */
async function judging({ gatechart }, step: Step, { project }: Site): Promise<void> {
  if (!gatechart) return;
  const hook = (hook_event_name: string) =>
    gatechart(['hook'], JSON.stringify({ hook_event_name, session_id: 'bench', cwd: project, prompt: task }));
  await step('The hook, at a prompt', () => hook('UserPromptSubmit'));
  await step('The hook, at a stop with no change', () => hook('Stop'));
  const source = readFileSync(join(project, fix.path), 'utf8');
  writeFiles(project, { [fix.path]: source.replace(fix.old_text, fix.new_text) });
  assert.match(await step('The hook, at a stop after a fix', () => hook('Stop')), /verified/i);
  await step('`gatechart judge`', () => gatechart(['judge']));
  writeFiles(project, { [fix.path]: source });
}

/** A table of median milliseconds: a line for each feature, a column for each interface and size of project. */
export async function features(): Promise<string[][]> {
  const columns = new Map<string, Map<string, number[]>>();
  for (const files of [500, 5000]) {
    const site = siteOf(files);
    writeFiles(site.project, { 'tasks.md': `- [ ] T1 ${task}\n` });
    committed(site.project);
    for (const [name, connect] of Object.entries(interfaces)) {
      const server = await connect(site);
      const samples = new Map<string, number[]>();
      columns.set(`${name}, ${shown(files)} files`, samples);
      const step: Step = async (feature, work) => {
        const result = Promise.resolve().then(work);
        samples.set(feature, [...(samples.get(feature) ?? []), await timed(() => result)]);
        return result;
      };
      try {
        for (let round = 0; round < (name === 'CLI' ? 1 : 3); round++)
          for (const tour of [tools, workflows, endings, judging]) await tour(server, step, site);
      } finally {
        await server.close();
      }
    }
  }
  const all = new Set([...columns.values()].flatMap((samples) => [...samples.keys()]));
  const cell = (times?: number[]) => (times ? shown(median(times)) : '');
  const lines = [...all].map((feature) => [feature, ...[...columns.values()].map((each) => cell(each.get(feature)))]);
  return [['Feature, in ms', ...columns.keys()], ...lines];
}
