import * as z from 'zod';

/** A command whose exit code says whether the project is sound. */
export const Check = z.object({
  /** Unique in a project: `test`, or `test:api` where there are several. */
  name: z.string(),
  kind: z.enum(['test', 'types', 'lint', 'build', 'other']),
  command: z.string(),
  /** The folder it runs in and answers for, relative to the project; `.` for the root. */
  cwd: z.string(),
  /** Whose programs it runs, such as `node` or `cmake`; `make` if that is not known, or `config`. */
  toolchain: z.string(),
  /** The file that declares it, or `guess`. */
  source: z.string().optional(),
  /** Why a declared check is a guess all the same: what had to be assumed to run it here. */
  doubt: z.string().optional(),
});
export type Check = z.infer<typeof Check>;

/** How the doubts begin that a run can settle. */
export const mayNeed = 'it may need';
export const cannotTell = 'gatechart cannot tell';

/** Something that the project's CI or scripts run and gatechart does not. */
export interface LeftOut {
  step: string;
  /** What CI's file calls the step, if none of it is run. It is the same for all its commands and rows of a matrix. */
  title?: string;
  cwd: string;
  source: string;
  reason: string;
}

/** A failing test, or one error of a compiler or linter. */
export const Failure = z.object({
  name: z.string(),
  file: z.string().optional(),
  line: z.number().optional(),
  message: z.string(),
  /** `old` if the baseline had it too. */
  age: z.enum(['new', 'old']),
});
export type Failure = z.infer<typeof Failure>;
