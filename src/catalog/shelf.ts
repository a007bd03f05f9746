import { attempt, type Problem } from './problems.ts';
import { builtIn, listFiles, type Origin, readSource, type Source } from './sources.ts';

/** One sort of definition: where its files are, and how to read one. */
export interface Kind<T> {
  noun: string;
  shippedIn: string;
  /** Where a name is in two of these, the earlier folder's file is used. */
  projectFolders: string[];
  /** Matches the paths of its files, and captures the name. */
  pattern: RegExp;
  read(source: Source, name: string): T;
  /** Set if a file can give itself another name than its path does. */
  declaredName?(definition: T): string;
}

/** The definitions of one kind by name: the built-in ones, which keep their names, and then the project's. */
export interface Shelf<T> {
  /** Broken ones too. */
  names(): string[];
  /** Throws if it is broken. The project is searched only if no built-in has the name. */
  find(name: string): T | undefined;
  /** Those that load. */
  all(): T[];
  builtIns(): T[];
  problems(): Problem[];
}

interface Entry<T> {
  name: string;
  file: string;
  load(): T;
}

function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

function scan<T>(kind: Kind<T>, origin: Origin, folder: string) {
  const { files, problems } = listFiles(origin, folder);
  const entries = files.flatMap((file): Entry<T>[] => {
    const name = kind.pattern.exec(file)?.[1];
    if (name === undefined) return [];
    const load = once(() => kind.read(readSource(origin, file), name));
    const definition = kind.declaredName && !origin.builtIn ? attempt(load).value : undefined;
    return [{ name: (definition && kind.declaredName?.(definition)) ?? name, file, load }];
  });
  return { entries, problems };
}

function stock<T>(kind: Kind<T>, shipped: Entry<T>[], project: Origin | undefined) {
  const byName = new Map(shipped.map((entry) => [entry.name, entry]));
  const problems: Problem[] = [];
  for (const found of project ? kind.projectFolders.map((folder) => scan(kind, project, folder)) : []) {
    problems.push(...found.problems);
    for (const entry of found.entries) {
      const holder = byName.get(entry.name);
      if (!holder) {
        byName.set(entry.name, entry);
      } else {
        const owner = shipped.includes(holder) ? `a built-in ${kind.noun}` : holder.file;
        problems.push({
          file: entry.file,
          message: `Not loaded: the name "${entry.name}" belongs to ${owner}. Rename this one.`,
        });
      }
    }
  }
  return { byName, problems };
}

/** Returns the way to open a project's shelf. Built-ins are read once a process, a project's files once a shelf. */
export function shelfOf<T>(kind: Kind<T>): (project: Origin | undefined) => Shelf<T> {
  const shipped = once(() => scan(kind, builtIn, kind.shippedIn).entries);
  return (project) => {
    const stocked = once(() => stock(kind, shipped(), project));
    const attempts = () => [...stocked().byName.values()].map((entry) => attempt(entry.load));
    return {
      names: () => [...stocked().byName.keys()],
      find: (name) => (shipped().find((entry) => entry.name === name) ?? stocked().byName.get(name))?.load(),
      all: () => attempts().flatMap(({ value }) => (value === undefined ? [] : [value])),
      builtIns: () => shipped().map((entry) => entry.load()),
      problems: () => [...stocked().problems, ...attempts().flatMap(({ problems }) => problems)],
    };
  };
}
