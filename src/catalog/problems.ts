import { closest, distance } from 'fastest-levenshtein';
import { Refusal } from '../refusal.ts';

export interface Problem {
  file: string;
  line?: number;
  message: string;
  /** Worth saying, but nothing that the user has to correct. */
  isNote?: boolean;
}

/** The keys and indexes that lead to one value of a document. */
export type KeyPath = readonly PropertyKey[];

/** A problem whose place is known by its keys, not yet by its line. */
export interface Fault {
  at: KeyPath;
  message: string;
}

export function describeProblem({ file, line, message }: Problem): string {
  return `${file}${line === undefined ? '' : `:${line}`}: ${message}`;
}

/** A definition that cannot be used, with all that is wrong with it. */
export class InvalidDefinition extends Refusal {
  readonly problems: Problem[];

  constructor(problems: Problem[]) {
    const distinct = new Map(problems.map((problem) => [describeProblem(problem), problem]));
    super([...distinct.keys()].join('\n'));
    this.problems = [...distinct.values()];
  }
}

/** What `load` gives, or why it is broken. */
export function tryLoading<T>(load: () => T): { value?: T; problems: Problem[] } {
  try {
    return { value: load(), problems: [] };
  } catch (error) {
    if (error instanceof InvalidDefinition) return { problems: error.problems };
    throw error;
  }
}

/** The known name that this one is probably a misspelling of. */
export function nearest(name: string, known: readonly string[]): string | undefined {
  const lowered = known.map((candidate) => candidate.toLowerCase());
  const best = closest(name.toLowerCase(), lowered);
  if (best === undefined || distance(name.toLowerCase(), best) > Math.max(2, name.length / 3)) return undefined;
  return known[lowered.indexOf(best)];
}

const namesListed = 20;

/** Says that a name is unknown, and gives the likely correction or else the choices. */
export function unknown(kind: string, name: string, known: readonly string[]): string {
  const meant = nearest(name, known);
  const choices = known.slice(0, namesListed).join(', ') + (known.length > namesListed ? ', …' : '');
  const advice = meant ? `Did you mean "${meant}"?` : choices ? `Use one of: ${choices}.` : 'Remove it.';
  return `Unknown ${kind} "${name}". ${advice}`;
}
