import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { shipped } from '../installation.ts';
import { listOnce } from '../mcp/terminal-client.ts';
import { messageOf } from '../refusal.ts';
import { createHost, finishWork, type Host, perform, present, type Settings } from '../service/index.ts';
import { followLinks } from '../workspace/files/paths.ts';

type Report = (subject: string, fine: string, problems?: string[]) => void;

/** Takes a copy of the example project through a run, with scripted edits, and stops at the first step that fails. */
export async function tryExample(settings: Settings, report: Report): Promise<void> {
  const project = followLinks(mkdtempSync(join(tmpdir(), 'gatechart-example-')));
  // Inside the real store, so as to meet the same file system.
  const home = mkdtempSync(join(settings.home, 'doctor-'));
  const host = createHost({ ...settings, folders: [project], home, api: undefined, driver: 'client' });
  try {
    cpSync(shipped('examples/shop'), project, { recursive: true });
    for (const [subject, fine, step] of stepsOn(host, project)) {
      const problem = await step().then(() => undefined, messageOf);
      report(subject, fine, problem ? [`Expected: ${fine}. Instead:\n${problem}`] : []);
      if (problem) break;
    }
  } finally {
    await finishWork(host);
    for (const folder of [project, home]) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

function stepsOn(host: Host, project: string): [subject: string, fine: string, step: () => Promise<unknown>][] {
  const waiter = { signal: new AbortController().signal };
  const source = (folder: string) => readFileSync(join(folder, 'src/bill.js'), 'utf8');
  let run: string | undefined;

  async function expecting(wanted: RegExp, name: string, args: object) {
    let reply = await perform(host, name, run ? { run, ...args } : args, waiter);
    run ??= reply.view?.run;
    // On a slow machine, the checks outlast the call that started them.
    while (reply.view?.status === 'running' && reply.view.active.length === 0) {
      reply = await perform(host, 'status', { run, wait: 30 }, waiter);
    }
    const shown = present(reply);
    const text = typeof shown === 'string' ? shown : JSON.stringify(shown);
    if (!wanted.test(text)) throw new Error(text);
  }
  const act = (wanted: RegExp, name: string, args: object) =>
    expecting(wanted, name, { phase_id: 'implementation', ...args });
  const edit = (wanted: RegExp, old_text: string, new_text: string) =>
    act(wanted, 'edit_file', { path: 'src/bill.js', old_text, new_text, phase_status: 'completed' });

  async function serve() {
    const { text, isError } = await listOnce([]);
    if (isError) throw new Error(text);
  }
  async function undo() {
    await expecting(/bill\.js/, 'undo', {});
    if (source(project) !== source(shipped('examples/shop'))) throw new Error('src/bill.js is not as it was.');
  }
  const task = { task: 'Cents go missing when a bill is split.', tier: 'trivial' };
  const [wrong, right] = [
    '(_, i) => share + (i ? 0 : cents % people)',
    '(_, i) => share + (i < cents % people ? 1 : 0)',
  ];
  return [
    ['server', 'it starts, and lists its tools over MCP', serve],
    ['start', 'a run starts', () => expecting(/"implementation"/, 'orchestrate', task)],
    ['search', 'the code is found', () => act(/src\/bill\.js/, 'search', { pattern: 'function split' })],
    ['command', 'a command runs', () => act(/^Exit code 0.\s+42/m, 'run_command', { command: 'node -p "6 * 7"' })],
    ['gate', 'a wrong fix is sent back', () => edit(/Sent back.*nobody pays/s, '() => share', wrong)],
    ['gate', 'the right fix is verified', () => edit(/(Status: |"status":")verified/, wrong, right)],
    ['undo', 'the files are put back', undo],
  ];
}
