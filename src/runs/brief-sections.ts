import { resolve } from 'node:path';
import type { Section } from '../catalog/chart.ts';
import { instructionsFor } from '../catalog/instructions.ts';
import type { Phase } from '../catalog/workflow.ts';
import { conversationOf, type Part, section, skillPart } from '../engine/brief.ts';
import { latestWith, meaningsOf, outputsOf, uncovered } from '../engine/outputs.ts';
import { changedFiles, type Run } from '../engine/run.ts';
import { runUri } from '../engine/uris.ts';
import { redactAll } from '../redact.ts';
import { attempt, messageOf } from '../refusal.ts';
import { readMemory } from '../store/memory.ts';
import { showFiles } from '../tools/show-files.ts';
import { bullets, clip, listedFiles } from '../wording.ts';
import { roleOf } from '../workspace/files/classify.ts';
import { withoutLines } from '../workspace/files/lines.ts';
import { entryAt } from '../workspace/files/lookup.ts';
import { existsIn, resolvePath } from '../workspace/files/paths.ts';
import { learnSecretsOnce } from '../workspace/search/secrets.ts';
import { catalogOf } from './host.ts';
import type { OpenRun } from './open.ts';
import { recallReport } from './records.ts';

/** Characters for the bulkiest part of a brief. A client may cut a long reply short; the API does not. */
const budgetOf = (run: Run, forClient = 6000) => (run.driver === 'api' ? 60_000 : forClient);

const sections: Partial<Record<Section, (open: OpenRun, run: Run) => Part[] | Promise<Part[]>>> = {
  async task(open, run) {
    const recalled = Object.entries(open.setup.workflow.chart.meta?.recall ?? {}).filter(
      ([input]) => run.inputs[input],
    );
    const parts = recalled.map(async ([, file]) =>
      section(`From ${file}`, await recallReport(open, file, budgetOf(run)), `recall:${file}`),
    );
    return (await Promise.all(parts)).flat();
  },

  history({ place }, run) {
    const lines = readMemory(place).history.map(
      ({ role, content }) => `${role === 'user' ? 'Request' : 'Outcome'}: ${content}`,
    );
    return section('Earlier in this project', clip(lines.join('\n'), budgetOf(run), 'gatechart://history'), 'history');
  },

  async scope(open, run) {
    const scope = latestWith(run, 'editable_files');
    if (!scope) return [];
    const key = `scope:${scope.visit}`;
    const {
      instruction = run.task,
      editable_files: editable = [],
      reference_files: references = [],
      skills: picked = [],
    } = meaningsOf(run);
    const skills = picked.length > 0 ? catalogOf(open.place.project).skills() : [];
    return [
      ...section('Instruction', instruction, `${key}:instruction`),
      ...section('Editable files', bullets(editable), `${key}:editable`),
      ...section('Reference files', bullets(references), `${key}:references`),
      ...skills.filter(({ name }) => picked.includes(name)).flatMap(skillPart),
      ...section(
        'Their contents',
        await contentsOf(open, run, [...editable, ...references], references),
        `${key}:contents`,
      ),
    ];
  },

  async diff({ snapshots }, run) {
    if (!run.base || !run.tree) return [];
    const diff = sourceFirst(run, await snapshots.diff(run.base, run.tree));
    const plan = latestWith(run, 'steps');
    const unplanned = plan ? uncovered(run, run.change?.files ?? [], meaningsOf(run).files ?? []) : [];
    return [
      ...section('The change', diff || 'Nothing has changed.'),
      ...section("Changed, but not among the plan's files", listedFiles(unplanned)),
      ...section('Raised in the last round', run.round?.findings.join('\n'), `round:${run.iteration}`),
    ];
  },
};

/** A diff within its budget. A changelog or a long test must not push the code out of it. */
function sourceFirst(run: Run, diff: string): string {
  const [rest, order] = [`${runUri(run.id)}/diff`, ['source', 'setup', 'test', 'fixture', 'doc']];
  const patches = diff
    .split(/^(?=diff --git )/m)
    .map((text) => ({ text, path: /^.* "?b\/([^"\n]*)/.exec(text)?.[1] ?? '' }));
  const rank = ({ path }: { path: string }) => order.indexOf(roleOf(path, run.roles));
  const [shown, unshown]: [string[], string[]] = [[], []];
  // A review's brief holds little else.
  const budget = budgetOf(run, 9000);
  let room = budget;
  for (const { text, path } of patches.sort((a, b) => rank(a) - rank(b))) {
    if (text.length > room && room < 1000) unshown.push(path);
    else shown.push(clip(text, room, rest));
    room = budget - shown.join('').length;
  }
  return shown.join('') + (unshown.length > 0 ? `[No room for ${listedFiles(unshown)}. ${rest}]` : '');
}

/** Bytes. Past this, a file's first lines are rarely the ones that matter. */
const longFile = 30_000;

/**
 * The ranges among `cited` and, shortest first, those of `paths` that are short and have none. A file that is yet to be
 * made, or cannot be shown, is no reason to hold a phase up.
 */
async function contentsOf(
  { place, ledger }: OpenRun,
  run: Run,
  paths: string[],
  cited: string[],
): Promise<string | undefined> {
  const sizeOf = (path: string) => entryAt(resolve(place.root, path))?.size ?? 0;
  const ranges = cited.filter((each) => /:\d+-\d+$/.test(each));
  const wholes = paths
    .filter((path) => path === withoutLines(path) && sizeOf(path) <= longFile)
    .filter((path) => !ranges.some((range) => withoutLines(range) === path))
    .toSorted((a, b) => sizeOf(a) - sizeOf(b));
  const existing = [...new Set([...ranges, ...wholes])].filter((path) => existsIn(place, withoutLines(path)));
  try {
    return existing.length > 0 ? (await showFiles(place, existing, budgetOf(run), ledger.saw)).text : undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** A server-side executor starts with none of what others read, so the plan's files save it a turn. */
async function plannedFiles(open: OpenRun, run: Run, phase: Phase): Promise<Part[]> {
  if (!phase.writes || run.driver !== 'api' || run.epoch > 0 || phase.sees.includes('scope')) return [];
  const cited = outputsOf(run).flatMap(({ output }) => (Array.isArray(output.files) ? output.files.map(String) : []));
  return section('The files as they are', await contentsOf(open, run, meaningsOf(run).files ?? [], cited), 'files');
}

/** The project's instructions for these files alone. What the run itself wrote instructs nobody, least of all its reviewer. */
async function instructionsOn({ place, ledger }: OpenRun, paths: string[]): Promise<Part[]> {
  if (paths.length === 0) return [];
  const { guides } = instructionsFor({ root: place.project, builtIn: false }, paths);
  const written = place.root === place.project ? ledger.touched() : [];
  const further = guides.filter(({ file, isGeneral }) => !isGeneral && !written.includes(file));
  if (further.length > 0) await learnSecretsOnce(place);
  return further.flatMap(({ file, text }) =>
    section(`Instructions in ${file}`, redactAll(text), `instructions:${file}`),
  );
}

/** The instructions that a call has brought into play, by reading files or by being the first to change them. */
export async function newInstructions(open: OpenRun, phase: Phase, read: string[], touched: string[]) {
  const run = open.read();
  const earlier = new Set(run.touched_files);
  const parts = await instructionsOn(open, [...read, ...touched.filter((path) => !earlier.has(path))]);
  return parts.filter(({ key = '' }) => !run.seen[conversationOf(run, phase)]?.includes(key));
}

/** The files that the run has changed, or has named as those that it will. */
function filesAtStake({ place }: OpenRun, run: Run): string[] {
  const { files = [], editable_files: editable = [] } = meaningsOf(run);
  const named = [...files, ...editable].flatMap((cited) => {
    const file = attempt(() => resolvePath(place, withoutLines(cited), 'read'));
    // A folder stands for the files in it.
    return file?.relative ? file.relative + (entryAt(file.absolute)?.isDirectory() ? '/*' : '') : [];
  });
  return [...named, ...changedFiles(run)];
}

/** The parts of a phase's brief that come from disk. */
export async function sectionsFromDisk(open: OpenRun, phase: Phase): Promise<Part[]> {
  const run = open.read();
  const parts = await Promise.all(phase.sees.map((name) => sections[name]?.(open, run) ?? []));
  const edited = phase.writes && run.touched_files.length > 0 ? listedFiles(run.touched_files) : undefined;
  return [
    ...(await instructionsOn(open, filesAtStake(open, run))),
    ...redactAll(parts.flat()),
    ...(await plannedFiles(open, run, phase)),
    ...section('Already edited in this run', edited, 'edited'),
  ];
}
