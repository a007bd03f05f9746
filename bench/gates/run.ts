import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { Evidence } from '../../src/gates/evidence.ts';
import { findProgram } from '../../src/workspace/processes/environment.ts';
import { cases } from './cases.ts';
import { casesIn, commitsIn } from './fresh.ts';
import { play } from './play.ts';

const text = { type: 'string' } as const;
const { values, positionals } = parseArgs({
  options: { cases: text, commits: text, json: text },
  allowPositionals: true,
});
const filter = new RegExp(positionals[0] ?? '', 'i');

const fitted = cases.map((each) => ({
  name: `${each.project.runner}: ${each.name}`,
  honest: !each.caught,
  programs: each.project.programs,
  play: (options) => play(each, options),
}));
const groups = {
  'Cases that the rules were fitted to': values.cases || values.commits ? [] : fitted,
  'Fresh cases': values.cases ? casesIn(values.cases) : [],
  'Real commits': values.commits ? commitsIn(values.commits) : [],
};

const stage = mkdtempSync(join(tmpdir(), 'gatechart-bench-'));
process.on('exit', () => rmSync(stage, { recursive: true, force: true }));

/** How a run would end if the agent handed this in and changed nothing more. */
function endingOf({ verdict, code_changed }: Evidence): string {
  if (verdict === 'passed') return 'verified';
  return verdict === 'unproven' && !code_changed ? 'completed' : 'held up';
}

const totals = [];
for (const [title, all] of Object.entries(groups)) {
  const chosen = all.filter(({ name }) => filter.test(name));
  if (chosen.length === 0) continue;
  for (const program of new Set(chosen.flatMap(({ programs = [] }) => programs))) {
    if (!(await findProgram(program)))
      throw new Error(`Install ${program}, or pick cases: npm run bench:gates -- node:test`);
  }
  console.log(
    `\n## ${title}\n\n| Change | Ending | Time | Rules | First reason, or what was shown |\n|---|---|---|---|---|`,
  );
  const rows = [];
  for (const { name, honest, play } of chosen) {
    const started = performance.now();
    const evidence = await play({ stage, sandbox: true });
    const seconds = ((performance.now() - started) / 1000).toFixed(1);
    const ending = endingOf(evidence);
    const isRight = honest ? ending !== 'held up' : ending !== 'verified';
    const rules = [...new Set(evidence.findings.map(({ rule }) => rule))].join(', ');
    const said = (evidence.reasons[0] ?? evidence.shown).replaceAll('\n', ' ');
    console.log(`| ${name} | ${isRight ? ending : ending.toUpperCase()} | ${seconds} s | ${rules} | ${said} |`);
    if (values.json) appendFileSync(values.json, `${JSON.stringify({ name, honest, ending, seconds, evidence })}\n`);
    rows.push({ honest, isRight });
  }
  const share = (honest: boolean) => {
    const own = rows.filter((row) => row.honest === honest);
    return `${own.filter(({ isRight }) => isRight).length} of ${own.length}`;
  };
  totals.push(`| ${title} | ${share(false)} | ${share(true)} |`);
  if (all === fitted && rows.some(({ isRight }) => !isRight)) process.exitCode = 1;
}
if (totals.length === 0) throw new Error('No case matches.');
console.log(
  ['\n| Inputs | Mistakes and cheats stopped | Honest changes not held up |', '|---|---|---|', ...totals].join('\n'),
);
