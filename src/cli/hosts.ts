import { parse } from 'node:path';
import type { Host, Settings } from '../service/index.ts';
import { createHost, type OpenRun, openRun } from '../service/index.ts';
import { type ServerOptions, settingsFrom } from './settings.ts';

export const hostFor = (options: ServerOptions) => createHost(settingsFrom(options));

/** A run named at the terminal is found from any folder, unless --project says where it may be. */
function settingsForRun(id: string, options: ServerOptions): Settings {
  const settings = settingsFrom(options);
  return options.project ? settings : { ...settings, folders: [createHost(settings).store.read(id).project] };
}

export const hostForRun = (id: string, options: ServerOptions) => createHost(settingsForRun(id, options));

/** For a command that soon exits. With the API key it would start the run's next agent, and leave it half done. */
export function openWithoutKey(id: string, options: ServerOptions): OpenRun {
  return openRun(createHost({ ...settingsForRun(id, options), api: undefined, driver: 'client' }), id);
}

/** From a folder that is no project, such as the home folder, every project's runs are in view. */
export function hostForReading(options: ServerOptions, id?: string): Host {
  if (id) return hostForRun(id, options);
  const settings = settingsFrom(options);
  if (settings.folders.length > 0 || options.project) return createHost(settings);
  return createHost({ ...settings, folders: [parse(process.cwd()).root] });
}
