import { Refusal } from '../refusal.ts';

/** A task as its list has it, whatever the format. */
export interface Entry {
  id: string;
  title: string;
  details: string;
  line: number;
  /** Nothing waits for a `skipped` task. A `deferred` one is not run either, and holds up what depends on it. */
  state: 'open' | 'done' | 'skipped' | 'deferred';
  /** The id of the task that it is a subtask of. */
  parent?: string;
  /** The dependencies that it names. */
  needs: string[];
  /** The tasks that only the list's order puts before it. */
  follows: string[];
  /** The headings that it stands under, outermost first. */
  headings: string[];
  /** Where its tick is in the text, and what stands there when it is done and when it is not. */
  mark: { offset: number; length: number; done: string; open: string };
}

/** What is wrong with a list, and where. */
export class ListFault extends Refusal {
  line: number;
  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}
