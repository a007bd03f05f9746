import { limits } from '../../limits.ts';
import { assemble } from '../assemble.ts';
import { refuse } from '../documents.ts';
import type { ChartFile, Library } from '../library.ts';
import { descendants, rootOf } from '../states.ts';
import { flowFaults } from './flow.ts';
import { nameFaults } from './names.ts';
import { structureFaults } from './structure.ts';

/** Throws all that is wrong with a chart. Paths through it are followed only once each state is sound by itself. */
export function checkChart(file: ChartFile, library: Library): void {
  const { chart, document } = file;
  const root = rootOf(chart);
  const count = descendants(root).length;
  if (count > limits.chartStates) {
    refuse(document, [
      { at: ['states'], message: `The chart has ${count} states, and the limit is ${limits.chartStates}. Split it.` },
    ]);
  }
  refuse(document, [...structureFaults(root), ...nameFaults(chart, root, library)]);
  refuse(document, flowFaults(root, assemble(file, library).phases));
}
