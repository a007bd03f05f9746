import * as z from 'zod';
import { allowedLead } from '../engine/answers.ts';
import { describeOutput } from '../engine/brief.ts';
import { Output } from '../engine/run.ts';
import type { JournalEntry } from '../store/runs.ts';
import { clip, counted, excerpt, inWords } from '../wording.ts';

/** A journal entry in words. */
export interface Moment {
  /** Its place in the journal. */
  index: number;
  at: string;
  phase?: string;
  /** One line. */
  text: string;
  detail?: string;
  tone: 'quiet' | 'plain' | 'good' | 'bad' | 'attention';
}

type Wording = Pick<Moment, 'text' | 'detail' | 'tone'>;

const OptionalText = z.string().optional();
const Texts = z.array(z.string());

/** Words an entry that has these fields, and passes over any other. */
const wordingOf =
  <Shape extends z.ZodRawShape>(shape: Shape, say: (fields: z.infer<z.ZodObject<Shape>>) => Wording | undefined) =>
  (entry: JournalEntry) => {
    const fields = z.object(shape).safeParse(entry).data;
    return fields && say(fields);
  };

const tones: Record<string, Moment['tone']> = {
  verified: 'good',
  accepted: 'good',
  passed: 'good',
  failed: 'bad',
  completed: 'plain',
  cancelled: 'plain',
};

/** What a call was about, from the arguments that tools have for it. */
function subjectOf(input: Output): string {
  const edited = z.array(z.object({ path: z.string() })).safeParse(input.edits).data;
  const paths = edited && [...new Set(edited.map(({ path }) => path))];
  const { path, command, question, pattern, glob } = input;
  return [paths ?? input.paths ?? path ?? command ?? question ?? pattern ?? glob].flat().join(', ');
}

const restoring = (verb: string) =>
  wordingOf({ restored: Texts }, ({ restored }) => ({
    text: `${verb}: ${counted(restored.length, 'file')}`,
    detail: restored.join('\n'),
    tone: 'plain',
  }));

const wordings: Record<string, (entry: JournalEntry) => Wording | undefined> = {
  phase: wordingOf({ status: z.string(), reason: OptionalText }, ({ status, reason }) => {
    if (status === 'blocked') return { text: 'gave up', detail: reason, tone: 'attention' };
    return status === 'in_progress' ? { text: 'started', tone: 'plain' } : undefined;
  }),
  status: wordingOf(
    { status: z.string(), iteration: z.int(), reason: OptionalText },
    ({ status, iteration, reason }) =>
      status === 'running'
        ? { text: `running, iteration ${iteration}`, tone: 'quiet' }
        : { text: inWords(status), detail: reason, tone: tones[status] ?? 'attention' },
  ),
  call: wordingOf({ tool: z.string(), input: Output, failed: z.boolean().optional() }, ({ tool, input, failed }) => ({
    text: `${tool} ${subjectOf(input)}${failed ? ' (failed)' : ''}`,
    tone: 'quiet',
  })),
  output: wordingOf({ output: Output }, ({ output }) => {
    const detail = describeOutput(output);
    const verdict = OptionalText.safeParse(output.verdict).data;
    return detail ? { text: verdict ? inWords(verdict) : 'handed in', detail, tone: 'plain' } : undefined;
  }),
  gate: wordingOf({ verdict: z.string(), reasons: Texts }, ({ verdict, reasons }) => ({
    text: `gate: ${inWords(verdict)}`,
    detail: reasons.join('\n'),
    tone: tones[verdict] ?? 'attention',
  })),
  baseline: () => ({ text: 'baseline taken', tone: 'quiet' }),
  resume: wordingOf(
    { answer: OptionalText, confirmed: z.boolean().optional() },
    ({ confirmed, answer = confirmed === undefined ? undefined : confirmed ? 'yes' : 'no' }) => ({
      text: answer === undefined ? 'resumed' : `answered: ${answer}`,
      tone: 'plain',
    }),
  ),
  approval: wordingOf({ command: z.string(), allowed: z.boolean() }, ({ command, allowed }) => ({
    text: `${allowed ? 'allowed' : 'declined'}: ${command}`,
    tone: 'plain',
  })),
  amend: wordingOf({ text: z.string() }, ({ text }) => ({ text: `task amended: ${text}`, tone: 'attention' })),
  acceptance: wordingOf({ user: z.string(), accepted: Texts, declined: Texts }, ({ user, accepted, declined }) => ({
    text: `${user} accepted ${accepted.length} of ${counted(accepted.length + declined.length, 'finding')}`,
    detail: accepted.join('\n'),
    tone: 'plain',
  })),
  commit: wordingOf({ commit: z.string() }, ({ commit }) => ({
    text: `committed as ${commit.slice(0, 10)}`,
    tone: 'good',
  })),
  git: wordingOf({ moves: Texts }, ({ moves }) => ({ text: `git moved: ${moves.join('; ')}`, tone: 'attention' })),
  'catch-up': wordingOf({ conflicts: Texts }, ({ conflicts }) => ({
    text: `took in the project's changes${conflicts.length > 0 ? `, with conflicts in ${conflicts.join(', ')}` : ''}`,
    tone: conflicts.length > 0 ? 'attention' : 'plain',
  })),
  children: wordingOf(
    { moved: z.array(z.object({ task: z.string(), run: z.string(), status: z.string() })) },
    ({ moved }) => ({
      text: moved.map(({ task, run, status }) => `${task} ${inWords(status)} (${run})`).join(', '),
      tone: tones[moved[0]?.status ?? ''] ?? (moved[0]?.status === 'running' ? 'plain' : 'attention'),
    }),
  ),
  merge: () => ({ text: 'merged into the project', tone: 'good' }),
  result: wordingOf({ text: z.string() }, ({ text }) => ({
    text: text.split('\n', 1).join(),
    detail: text,
    tone: 'quiet',
  })),
  widen: wordingOf({ need_files: Texts, reason: OptionalText }, ({ need_files, reason }) => ({
    text: `asked to edit ${need_files.join(', ')}`,
    detail: reason,
    tone: 'plain',
  })),
  hook_failed: wordingOf({ failures: Texts }, ({ failures }) => ({
    text: 'a hook failed',
    detail: failures.join('\n'),
    tone: 'attention',
  })),
  undo: restoring('undone'),
  redo: restoring('redone'),
};

/** The journal from an index on, for a person. Entries that would tell them nothing new are left out. */
export function timelineOf(journal: JournalEntry[], from = 0): Moment[] {
  return journal.slice(from).flatMap((entry, offset) => {
    const wording = wordings[entry.event]?.(entry);
    if (!wording) return [];

    return {
      index: from + offset,
      at: entry.at,
      phase: entry.phase,
      text: excerpt(wording.text, 200),
      detail: wording.detail ? clip(wording.detail, 3000, 'The journal has it all.') : undefined,
      tone: wording.tone,
    };
  });
}

function entriesLike<Shape extends z.ZodRawShape>(journal: JournalEntry[], event: string, shape: Shape) {
  const schema = z.object(shape);
  const parsed = journal.filter((entry) => entry.event === event).map((entry) => schema.safeParse(entry).data);
  return parsed.filter((fields) => fields !== undefined);
}

/** Every gate so far, oldest first, with its checks' logs. */
export const gatesOf = (journal: JournalEntry[]) =>
  entriesLike(journal, 'gate', {
    at: z.string(),
    verdict: z.string(),
    reasons: Texts,
    checks: z.array(z.object({ name: z.string(), outcome: z.string(), log: z.string() })),
  });

/** The commands that a person let out of the sandbox, each with its result once it has one. */
export function allowedCommands(journal: JournalEntry[]) {
  const results = entriesLike(journal, 'result', { call: z.string(), text: z.string() });
  const approvals = entriesLike(journal, 'approval', { call: z.string(), command: z.string() });
  return approvals.map(({ call, command }) => ({
    command,
    result: results
      .find((each) => each.call === call)
      ?.text.replace(allowedLead(command), '')
      .trim(),
  }));
}
