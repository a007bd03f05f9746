import { openCatalog } from '../../src/catalog/catalog.ts';
import { describeProblem } from '../../src/catalog/problems.ts';
import { actions, guards } from '../../src/engine/guards.ts';
import { folderWith } from '../support/folders.ts';

const paramsOf = (named) => Object.fromEntries(Object.entries(named).map(([name, { params }]) => [name, params]));

export const vocabulary = {
  guards: paramsOf(guards),
  actions: paramsOf(actions),
  tools: {
    read_files: { effect: 'read' },
    search: { effect: 'read' },
    edit_file: { effect: 'write' },
    write_file: { effect: 'write' },
    delete_file: { effect: 'write' },
    run_command: { effect: 'command' },
    run_checks: { effect: 'command' },
    ask_user: { effect: 'control' },
    submit: { effect: 'control' },
  },
};

export const catalogWith = (files = {}) => openCatalog(folderWith(files), vocabulary);

/** Those of the project, so that a fault in a built-in file fails one test and not all. */
export const problemsOf = (catalog) =>
  catalog
    .problems()
    .filter(({ file }) => !/^(machines|prompts|resources)\//.test(file))
    .map(describeProblem);

export const chartFile = '.gatechart/machines/mine.yaml';

/** A chart that starts in its first state. The first of these lines is line 4 of the file. */
export const chartOf = (...states) =>
  `id: mine\ninitial: ${states[0].split(':')[0]}\nstates:\n${states.map((state) => `  ${state}\n`).join('')}`;

/** Why a chart is refused, as `line: cause`; empty if it loads. */
export function faultsOf(chart, files = {}) {
  try {
    catalogWith({ [chartFile]: chart, ...files }).workflow('mine');
    return [];
  } catch (error) {
    if (error.name !== 'Refusal') throw error;
    return error.message.replaceAll(`${chartFile}:`, '').split('\n');
  }
}
