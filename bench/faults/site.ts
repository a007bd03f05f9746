import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startServer } from '../../tests/support/client.ts';

export const inRepository = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** These are always edited together, so any difference between them is half an edit. */
export const notes = ['notes/a.md', 'notes/b.md', 'notes/c.md'];
export const addLine = (line: string, paths = notes) => ({
  edits: paths.map((path) => ({ path, old_text: 'end\n', new_text: `${line}\nend\n` })),
});
export const fix = {
  path: 'src/bill.js',
  old_text: '() => share',
  new_text: '(_, i) => share + (i < cents % people ? 1 : 0)',
};

export type Site = ReturnType<typeof newSite>;
export type Server = Awaited<ReturnType<typeof startServer>>;

/** A copy of the example project with a store of its own, on which any number of servers can be started. */
export function newSite(args: string[] = []) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'gatechart-bench-')));
  const [project, store, home] = ['project', 'store', 'home'].map((name) => join(folder, name));
  cpSync(inRepository('examples/shop'), project, { recursive: true });
  for (const each of [home, join(project, 'notes'), join(project, '.gatechart')]) mkdirSync(each);
  for (const path of notes) writeFileSync(join(project, path), 'end\n');
  writeFileSync(join(project, '.gatechart/config.json'), JSON.stringify({ checks: { test: 'node --test' } }));
  const servers: Server[] = [];

  /** How to start this command of gatechart's here. */
  const launch = (words: string[], env = {}) => ({
    command: process.execPath,
    args: [inRepository('dist/cli.js'), ...words, '--project', project, ...args],
    env: { PATH: process.env.PATH, HOME: home, GATECHART_HOME: store, ...env },
  });

  async function serve(env = {}, words: string[] = []) {
    const server = await startServer(launch(['serve', ...words], env));
    servers.push(server);
    return server;
  }

  return {
    project,
    store,
    launch,
    serve,
    /** The project's files and their text, state files aside. */
    files: () =>
      Object.fromEntries(
        filesIn(project)
          .filter((path) => !path.endsWith('.local.md'))
          .map((path) => [path, readFileSync(join(project, path), 'utf8')]),
      ),
    async remove() {
      await Promise.all(servers.map((server) => server.close()));
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(folder, join(entry.parentPath ?? entry.path, entry.name)));
}

/** The processes whose working folder is this one. Only Linux tells. */
export function processesIn(folder: string): string[] {
  return (process.platform === 'linux' ? readdirSync('/proc') : []).filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readlinkSync(`/proc/${pid}/cwd`) === folder;
    } catch {
      return false;
    }
  });
}
