import { execFileSync } from 'node:child_process';
import { cpus, loadavg, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { search, status, trivial, write } from './calls.ts';
import { features } from './features.ts';
import { type Figure, shown } from './measure.ts';
import { rivalVersions } from './rivals.ts';
import { cache, crowd, dive, first, overhead, team } from './runs.ts';
import { removeSites } from './sites.ts';
import { start, tools } from './starting.ts';
import { checkout, kills, tasks } from './tasks.ts';
import { waits } from './waits.ts';

const rows = {
  start,
  status,
  write,
  tools,
  trivial,
  waits,
  team,
  dive,
  cache,
  first,
  overhead,
  search,
  crowd,
  tasks,
  checkout,
  kills,
};
const names = [...Object.keys(rows), 'features'];
const { values, positionals } = parseArgs({
  options: { suites: { type: 'string' }, files: { type: 'string', default: '5000,50000' } },
  allowPositionals: true,
});
const wanted = positionals.length > 0 ? positionals : Object.keys(rows);
const options = { suites: values.suites, sizes: values.files.split(',').map(Number) };
if (
  !wanted.every((name) => names.includes(name)) ||
  !options.sizes.every((size) => size > 10) ||
  process.platform !== 'linux'
) {
  console.error(
    `Usage, on Linux: npm run bench -- [ROW...] [--files N,N] [--suites FILE]\nThe rows are: ${names.join(', ')}.`,
  );
  process.exit(1);
}

const printLine = (cells: string[]) => console.log(`| ${cells.join(' | ')} |`);
function printHead(cells: string[]) {
  printLine(cells);
  console.log(`${'|---'.repeat(cells.length)}|`);
}

function printFigure(row: string, { what, readings, value, unit, limit }: Figure) {
  const target = limit === undefined ? '' : `≤ ${limit}${unit}${value > limit ? ', **missed**' : ''}`;
  printLine([`\`${row}\``, what, readings, `${shown(value)}${unit}`, target]);
}

process.once('SIGINT', () => removeSites().finally(() => process.exit(130)));

const [startedAt, [loadBefore]] = [Date.now(), loadavg()];
try {
  const chosen = Object.entries(rows).filter(([name]) => wanted.includes(name));
  if (chosen.length > 0) printHead(['Row', 'What', 'Readings', 'Result', 'Target']);
  for (const [name, measure] of chosen) for await (const figure of await measure(options)) printFigure(name, figure);
  if (wanted.includes('features')) {
    const [heads, ...lines] = await features();
    console.log();
    printHead(heads);
    lines.forEach(printLine);
  }
} finally {
  await removeSites();
}

const git = execFileSync('git', ['--version'], { encoding: 'utf8' }).trim();
console.log(`
${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Linux, Node ${process.version}, ${git}. \
The load average was ${shown(loadBefore)} at the start, and it took ${Math.round((Date.now() - startedAt) / 1000)} s. \
Rivals: ${rivalVersions.join(', ')}.`);
