import { homedir } from 'node:os';
import { join } from 'node:path';

type Variables = Record<string, string | undefined>;

/** How one operating system differs from the others. No other file asks which one this is. */
interface Platform {
  sandbox?: 'bubblewrap' | 'seatbelt';
  /** File modes, process groups, /bin/bash, folders that can be synced, and variables whose names have a case. */
  isPosix: boolean;
  /** /proc says when each process started, and what is listening. */
  hasProc: boolean;
  python: { program: string; scripts: string; ending: string; systemModule: string };
  /** Where programs keep a user's files. `state` holds the store. */
  folders(env: Variables): Record<'cache' | 'config' | 'data' | 'state', string>;
  /** Folders in which an earlier gatechart may have its store, given the names in a folder. */
  formerStores?(env: Variables, namesIn: (folder: string) => string[]): string[];
}

const posixPython = { program: 'python3', scripts: 'bin', ending: '', systemModule: 'posix' };

const linux: Platform = {
  sandbox: 'bubblewrap',
  isPosix: true,
  hasProc: true,
  python: posixPython,
  folders: ({ HOME = homedir(), ...env }) => ({
    cache: env.XDG_CACHE_HOME || join(HOME, '.cache'),
    config: env.XDG_CONFIG_HOME || join(HOME, '.config'),
    data: env.XDG_DATA_HOME || join(HOME, '.local/share'),
    state: env.XDG_STATE_HOME || join(HOME, '.local/state'),
  }),
};

const macOS: Platform = {
  sandbox: 'seatbelt',
  isPosix: true,
  hasProc: false,
  python: posixPython,
  folders: ({ HOME = homedir() }) => ({
    cache: join(HOME, 'Library/Caches'),
    config: join(HOME, 'Library/Application Support'),
    data: join(HOME, 'Library'),
    state: join(HOME, 'Library/Application Support'),
  }),
};

const windows: Platform = {
  isPosix: false,
  hasProc: false,
  python: { program: 'python', scripts: 'Scripts', ending: '.exe', systemModule: 'nt' },
  folders({ USERPROFILE = homedir(), APPDATA, LOCALAPPDATA }) {
    const local = LOCALAPPDATA || join(USERPROFILE, 'AppData/Local');
    return {
      cache: local,
      config: APPDATA || join(USERPROFILE, 'AppData/Roaming'),
      data: local,
      // What a packaged app such as Claude Desktop creates in AppData is hidden from every other program.
      state: join(USERPROFILE, '.local/state'),
    };
  },
  formerStores(env, namesIn) {
    const { data } = windows.folders(env);
    const desktops = namesIn(join(data, 'Packages')).filter((name) => name.startsWith('Claude_'));
    const folders = [...desktops.map((name) => join(data, 'Packages', name, 'LocalCache/Local')), data];
    return folders.map((folder) => join(folder, 'gatechart/Data'));
  },
};

const known: Partial<Record<NodeJS.Platform, Platform>> = { linux, darwin: macOS, win32: windows };
const otherUnix: Platform = {
  isPosix: true,
  hasProc: false,
  python: posixPython,
  folders: (env) => ({ ...linux.folders(env), state: linux.folders(env).data }),
};

/** Looked up on each call, so that a test can set `process.platform`. */
export const platform = (): Platform => known[process.platform] ?? otherUnix;
