import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { appendBytes, appendEntries, readBytes, readEntries } from '../files/log.ts';
import { entryAt } from '../files/lookup.ts';
import { Snapshot } from './capture.ts';
import { Step, type Version } from './versions.ts';

// The ledger on disk: a log of what a run changed, the bytes that it replaced, and what the log adds up to.

const list = <T extends z.ZodType>(item: T) => z.array(item).default([]);

/** Where a file's earlier bytes are, in the ledger's folder. */
const Saved = z.object({ id: z.string(), file: z.string().default('bytes'), offset: z.number(), length: z.number() });
type Saved = z.infer<typeof Saved>;

/** What a checkout has taken in. It is part of the transaction, so that no crash can make that look like the run's own change. */
const CaughtUp = z.object({ origin: z.string(), conflicts: z.array(z.string()), overlaps: z.boolean() });

/** Writes that are about to be made. They count once an `outcome` says so. */
const Intent = z.object({
  type: z.literal('intent'),
  /** `catch-up` brings the project's changes into a checkout. `merge` writes a checkout's to the project. */
  purpose: z.enum(['edit', 'undo', 'redo', 'catch-up', 'merge']),
  caughtUp: CaughtUp.optional(),
  steps: z.array(Step),
  /** The folders that the writes create. */
  folders: z.array(z.string()),
  saved: z.array(Saved),
});
export type Intent = z.infer<typeof Intent>;

const Began = z.object({
  type: z.literal('began'),
  id: z.string(),
  pid: z.number(),
  at: z.number(),
  before: Snapshot,
  /** The files that a command is plainly meant to write. Null for checks: what they write is not the run's change. */
  writes: list(z.string()).nullable(),
  /** Where the user's git stood. */
  head: z.string().optional(),
});
export type Began = z.infer<typeof Began>;

/** What changed while a command or the checks ran. */
const Effects = z.object({
  /** The run's own change. */
  steps: list(Step),
  /** The run's doing too, but no part of its change: ignored files, and what checks deleted. */
  incidental: list(Step),
  /** Changes that a person may have made just then. Only `undo` with `all` reverts them. */
  uncertain: list(Step),
  /** The folders that were made. */
  folders: list(z.string()),
  /** The folders that went or changed their mode, with the mode that they had. */
  modes: list(z.tuple([z.string(), z.number()])),
  /** Of what is not kept: what moved, what appeared, and what went or changed for good. */
  moved: list(z.tuple([z.string(), z.string()])),
  made: list(z.string()),
  lost: list(z.string()),
  notes: list(z.string()),
  saved: list(Saved),
});
export type Effects = z.infer<typeof Effects>;

/** What no snapshot shows, as the run's first command or check found it: the folders, and each ignored file's version. */
const Found = z.object({ folders: list(z.string()), ignored: z.array(Step) });

const LedgerEntry = z.discriminatedUnion('type', [
  Intent,
  z.object({ type: z.literal('outcome'), made: z.boolean() }),
  Began,
  Effects.extend({ type: z.literal('ended'), id: z.string() }),
  z.object({ type: z.literal('read'), files: z.array(z.tuple([z.string(), z.string()])) }),
  Found.extend({ type: z.literal('found') }),
]);
type LedgerEntry = z.infer<typeof LedgerEntry>;

/** A file's steps in order, with their positions in the log. */
type History = (Step & { position: number; incidental?: boolean })[];

/** What the log adds up to. */
export interface Account {
  /** The run's changes that have not been undone. */
  histories: Map<string, History>;
  /** For each file with an uncertain change, what it was before any change in the run. */
  uncertain: Map<string, Version>;
  folders: Set<string>;
  modes: Map<string, number>;
  /** By where each thing is now, where it was at first. */
  moved: Map<string, string>;
  made: Set<string>;
  lost: Set<string>;
  notes: Set<string>;
  found?: z.infer<typeof Found>;
  touched: Set<string>;
  /** For each file that the run ever changed, whether it was there before. */
  existed: Map<string, boolean>;
  /** The content of each file as the run last read or wrote it. */
  seen: Map<string, string | undefined>;
  saved: Map<string, Saved>;
  undos: { intent: Intent; histories: Account['histories'] }[];
  unfinished?: Intent;
  /** The run has left its checkout, and the rest of this is about the project. */
  isMerged?: boolean;
  caughtUp?: Intent['caughtUp'];
  commands: Map<string, Began & { position: number }>;
  entries: number;
  bytesRead: number;
}

const cachedAccounts = 16;
const accounts = new Map<string, Account>();

export const ledgerFolder = (runDir: string) => join(runDir, 'ledger');
const logFile = (runDir: string) => join(ledgerFolder(runDir), 'log.jsonl');

/** The run's account, up to date. Only what was appended since the last call is read. */
export function readAccount(runDir: string): Account {
  const cached = accounts.get(runDir);
  const account = cached && cached.bytesRead <= (entryAt(logFile(runDir))?.size ?? 0) ? cached : emptyAccount();
  if (accounts.size > cachedAccounts) accounts.clear();
  accounts.set(runDir, account);
  const { entries, end } = readEntries(logFile(runDir), LedgerEntry, account.bytesRead);
  if (entries.includes(undefined)) throw new Error(`${logFile(runDir)} is damaged.`);
  for (const entry of entries) if (entry) enter(account, entry);
  account.bytesRead = end;
  return account;
}

/** An outcome is not synced, since the files themselves tell it again. Nor is a read, whose loss costs only another. */
export function record(runDir: string, entry: LedgerEntry): void {
  appendEntries(logFile(runDir), [entry], { sync: entry.type !== 'outcome' && entry.type !== 'read' });
}

/** Keeps bytes durably, and says where. Only the holder of the run's turn may add to the shared file. */
export function saveBytes(runDir: string, contents: Map<string, Buffer>, shared: boolean): Saved[] {
  if (contents.size === 0) return [];
  const file = shared ? 'bytes' : `bytes-${randomUUID()}`;
  const bytes = Buffer.concat([...contents.values()]);
  let end = appendBytes(join(ledgerFolder(runDir), file), bytes) - bytes.length;
  return [...contents].map(([id, { length }]) => {
    end += length;
    return { id, file, offset: end - length, length };
  });
}

export function savedBytes(runDir: string, id: string): Buffer | undefined {
  const saved = readAccount(runDir).saved.get(id);
  return saved && readBytes(join(ledgerFolder(runDir), saved.file), saved.offset, saved.length);
}

function emptyAccount(): Account {
  return {
    ...{ histories: new Map(), uncertain: new Map(), folders: new Set(), modes: new Map(), moved: new Map() },
    ...{ made: new Set(), lost: new Set(), notes: new Set(), touched: new Set(), seen: new Map(), saved: new Map() },
    ...{ existed: new Map(), undos: [], commands: new Map(), entries: 0, bytesRead: 0 },
  };
}

function enter(account: Account, entry: LedgerEntry): void {
  const position = account.entries++;
  if ('saved' in entry) for (const saved of entry.saved) account.saved.set(saved.id, saved);
  if (entry.type === 'intent') account.unfinished = entry;
  else if (entry.type === 'outcome') conclude(account, entry.made, position);
  else if (entry.type === 'began') account.commands.set(entry.id, { ...entry, position });
  else if (entry.type === 'read') for (const [path, id] of entry.files) account.seen.set(path, id);
  else if (entry.type === 'found') account.found ??= entry;
  else {
    addEffects(account, entry, account.commands.get(entry.id)?.position ?? position);
    account.commands.delete(entry.id);
  }
}

function conclude(account: Account, made: boolean, position: number): void {
  const intent = made ? account.unfinished : undefined;
  account.unfinished = undefined;
  account.caughtUp = intent?.caughtUp ?? account.caughtUp;
  if (intent?.purpose === 'merge') {
    const { saved, entries, bytesRead } = account;
    Object.assign(account, emptyAccount(), { saved, entries, bytesRead, found: undefined, isMerged: true });
  }
  if (intent?.purpose === 'edit' || intent?.purpose === 'merge') {
    for (const step of intent.steps) addStep(account, step, position);
    for (const folder of intent.folders) if (!account.modes.has(folder)) account.folders.add(folder);
  } else if (intent?.purpose === 'redo') {
    account.histories = account.undos.pop()?.histories ?? account.histories;
  } else if (intent?.purpose === 'undo') {
    account.undos.push({ intent, histories: account.histories });
    account.histories = new Map();
  }
}

function addEffects(account: Account, effects: Effects, position: number): void {
  const { uncertain, folders, modes, moved } = account;
  for (const step of effects.steps) addStep(account, step, position);
  for (const step of effects.incidental) addStep(account, step, position, true);
  for (const { path, before } of effects.uncertain)
    if (!uncertain.has(path)) uncertain.set(path, (account.histories.get(path)?.[0] ?? { before }).before);
  for (const [folder, mode] of effects.modes) if (!folders.has(folder) && !modes.has(folder)) modes.set(folder, mode);
  for (const folder of effects.folders) if (!modes.has(folder)) folders.add(folder);
  for (const [from, to] of effects.moved) {
    moved.set(to, moved.get(from) ?? from);
    moved.delete(from);
  }
  for (const path of effects.lost) if (!account.made.has(path)) account.lost.add(moved.get(path) ?? path);
  for (const path of effects.made) account.made.add(path);
  for (const note of effects.notes) account.notes.add(note);
}

function addStep(account: Account, step: Step, position: number, incidental?: boolean): void {
  const history = account.histories.get(step.path) ?? [];
  // A command's step spans the edits that were made while it ran.
  while ((history.at(-1)?.position ?? -1) > position) history.pop();
  history.push({ ...step, position, incidental });
  account.histories.set(step.path, history);
  if (!account.existed.has(step.path)) account.existed.set(step.path, step.before !== null);
  if (!incidental) account.touched.add(step.path);
  // An edit to a file that someone else had changed does not show the run their lines.
  const seen = account.seen.get(step.path);
  if (seen === undefined || seen === step.before?.id) account.seen.set(step.path, step.after?.id);
}
