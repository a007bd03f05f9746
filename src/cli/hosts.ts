import { parse } from 'node:path';
import type { Host, Settings } from '../service/index.ts';
import { createHost } from '../service/index.ts';
import { type ServerOptions, settingsFrom } from './settings.ts';

export function hostFor(options: ServerOptions): Host {
  return createHost(settingsFrom(options));
}

/** A run named at the terminal is found from any folder, unless --project says where it may be. */
function forRun(settings: Settings, id: string, { project }: ServerOptions): Settings {
  return project ? settings : { ...settings, folders: [createHost(settings).store.read(id).project] };
}

export function hostForRun(id: string, options: ServerOptions): Host {
  return createHost(forRun(settingsFrom(options), id, options));
}

/** For a command that soon exits. With the API key it would start the run's next agent, and leave it half done. */
export function hostWithoutKey(id: string, options: ServerOptions): Host {
  return createHost({ ...forRun(settingsFrom(options), id, options), api: undefined, driver: 'client' });
}

/** From a folder that is no project, such as the home folder, every project's runs are in view. */
export function hostForReading(options: ServerOptions, id?: string): Host {
  if (id) return hostForRun(id, options);
  const settings = settingsFrom(options);
  if (settings.folders.length > 0 || options.project) return createHost(settings);
  return createHost({ ...settings, folders: [parse(process.cwd()).root] });
}
