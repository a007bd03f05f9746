import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../../tests/support/folders.ts';
import { type Script, startScriptedApi } from '../../tests/support/scripted-api.ts';
import { filesIn, inRepository, newSite, type Server, type Site } from '../faults/site.ts';

const sites: Site[] = [];
const large = new Map<number, Site>();

/** Fails until `split` is mended and takes a few milliseconds, so that what a run takes is the server's own time. */
export const instantTest = "grep -q 'cents % people' src/bill.js";

export function setChecks({ project }: Site, checks: Record<string, string>, more = {}): void {
  writeFiles(project, { '.gatechart/config.json': JSON.stringify({ checks, ...more }) });
}

/** The example project, as a git repository, grown to this many files. */
export function siteOf(files = 0): Site {
  const site = newSite();
  sites.push(site);
  setChecks(site, { test: instantTest });
  if (files > 0) grow(site.project, files - filesIn(site.project).length);
  const env = { ...site.launch([]).env, GIT_CONFIG_NOSYSTEM: '1' };
  for (const words of ['init --quiet', '-c core.compression=0 add --all'])
    execFileSync('git', words.split(' '), { cwd: site.project, env });
  return site;
}

/** Large projects are slow to make, so rows share them. Each leaves the files as it found them. */
export function sharedSite(files: number): Site {
  if (!large.has(files)) large.set(files, siteOf(files));
  return large.get(files);
}

/** Adds other people's code, in their own folders: this repository's dependencies, as many times over as it takes. */
function grow(project: string, count: number): void {
  const from = inRepository('node_modules/');
  const sources = filesIn(from)
    .filter((path) => /^[^.].*\.([cm]?[jt]s|md)$/.test(path))
    .sort();
  for (let index = 0; index < count; index++) {
    const [copy, path] = [Math.floor(index / sources.length), sources[index % sources.length]];
    const content = `${readFileSync(join(from, path), 'utf8').slice(0, 16_000)}\n// ${index}\n`;
    writeFiles(project, { [`packages/${copy}/${path.replaceAll('node_modules', 'vendor')}`]: content });
  }
}

export const removeSites = () => Promise.all(sites.splice(0).map((site) => site.remove()));

/** Gives `use` a server whose agents are played by a script. */
export async function withModel<T>(site: Site, script: Script, use: (server: Server, api) => Promise<T>): Promise<T> {
  const api = await startScriptedApi(script);
  try {
    const server = await site.serve({ GATECHART_API_KEY: api.key, ANTHROPIC_BASE_URL: api.url });
    return await use(server, api).finally(server.close);
  } finally {
    await api.close();
  }
}
