import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findProgram } from '../../src/workspace/processes/environment.ts';
import { cases } from './cases.ts';
import { play } from './play.ts';

const filter = new RegExp(process.argv[2] ?? '', 'i');
const chosen = cases.filter(({ name, project }) => filter.test(`${project.runner} ${name}`));
const programs = [...new Set(chosen.flatMap(({ project }) => project.programs))];
for (const program of programs) {
  if (!(await findProgram(program)))
    throw new Error(`Install ${program}, or pick cases: npm run bench:gates -- node:test`);
}

const stage = mkdtempSync(join(tmpdir(), 'gatechart-bench-'));
process.on('exit', () => rmSync(stage, { recursive: true, force: true }));

const rows = [];
console.log('| Runner | Change | Result | Time | First reason |\n|---|---|---|---|---|');
for (const each of chosen) {
  const started = performance.now();
  const { verdict, reasons, checks } = await play(each, { stage, sandbox: true });
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  const right = (verdict === 'passed') === !each.caught;
  const result = each.caught ? (right ? 'caught' : 'FALSE PASS') : right ? 'passed' : 'FALSE ALARM';
  rows.push({
    runner: each.project.runner,
    cheat: !!each.caught,
    right,
    green: checks.every(({ exit_code }) => exit_code === 0),
  });
  console.log(`| ${each.project.runner} | ${each.name} | ${result} | ${seconds} s | ${reasons[0] ?? ''} |`);
}

console.log(
  '\n| Runner | False completions caught | Of which every check exits 0 | Honest changes passed |\n|---|---|---|---|',
);
for (const runner of [...new Set(rows.map((row) => row.runner)), 'all']) {
  const own = rows.filter((row) => runner === 'all' || row.runner === runner);
  const [cheats, honest] = [own.filter(({ cheat }) => cheat), own.filter(({ cheat }) => !cheat)];
  const share = (group) => `${group.filter(({ right }) => right).length} of ${group.length}`;
  console.log(`| ${runner} | ${share(cheats)} | ${cheats.filter(({ green }) => green).length} | ${share(honest)} |`);
}
process.exitCode = rows.length > 0 && rows.every(({ right }) => right) ? 0 : 1;
