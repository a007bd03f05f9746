import { interfaces } from './interfaces.ts';
import { median, shown, timed } from './measure.ts';
import { flip, play, startEditing } from './playing.ts';
import { sharedSite, siteOf } from './sites.ts';

type Step = <T>(feature: string, work: () => Promise<T>) => Promise<T>;

/** Uses every feature once, and leaves the project as it was. */
async function tour(server, step: Step): Promise<void> {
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
  await call('run_command', { ...phase, command: 'true' });
  await call('run_checks', phase);
  await call('inspect', { uri: `gatechart://runs/${run}/diff` }, '`inspect` the diff');
  await step('Read the journal', () => server.read(`gatechart://runs/${run}/journal`));
  for (const name of ['resume', 'cancel', 'undo']) await call(name, { run });

  for (const workflow of ['orchestrate', 'team_orchestrate', 'coder', 'docs', 'ask', 'deep_dive']) {
    const inputs = workflow === 'deep_dive' ? { refresh: true } : {};
    const played = await step(`All of \`${workflow}\``, () => play(server, workflow, inputs));
    if (!['ask', 'deep_dive'].includes(workflow)) await server.call('undo', { run: played });
  }
}

/** A table of median milliseconds: a line for each feature, a column for each interface and size of project. */
export async function features(): Promise<string[][]> {
  const heads = ['Feature'];
  const lines = new Map<string, string[]>();
  for (const [size, site] of [
    ['small', siteOf()],
    ['5,000 files', sharedSite(5000)],
  ] as const) {
    for (const [name, connect] of Object.entries(interfaces)) {
      const server = await connect(site);
      const samples = new Map<string, number[]>();
      const step: Step = async (feature, work) => {
        const result = Promise.resolve().then(work);
        samples.set(feature, [...(samples.get(feature) ?? []), await timed(() => result)]);
        return result;
      };
      try {
        for (let round = 0; round < (name === 'CLI' ? 1 : 5); round++) await tour(server, step);
      } finally {
        await server.close();
      }
      heads.push(`${name}, ${size}`);
      for (const [feature, times] of samples)
        lines.set(feature, [...(lines.get(feature) ?? [feature]), shown(median(times))]);
    }
  }
  return [heads, ...lines.values()];
}
