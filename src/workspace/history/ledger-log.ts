import * as fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { syncFolder } from '../files/durable.ts';
import { entryAt } from '../files/lookup.ts';
import { Snapshot } from './capture.ts';
import { Step } from './versions.ts';

/** Where a file's earlier bytes are in the run's `bytes` file. */
const Saved = z.object({ id: z.string(), offset: z.number(), length: z.number() });
type Saved = z.infer<typeof Saved>;

/** Writes that are about to be made. They count once an `outcome` says so. */
const Intent = z.object({
  type: z.literal('intent'),
  purpose: z.enum(['edit', 'undo', 'redo']),
  steps: z.array(Step),
  /** The folders that the writes create. */
  folders: z.array(z.string()),
  saved: z.array(Saved),
});
export type Intent = z.infer<typeof Intent>;

const Began = z.object({ type: z.literal('began'), id: z.string(), pid: z.number(), at: z.number(), before: Snapshot });
export type Began = z.infer<typeof Began>;

const Entry = z.discriminatedUnion('type', [
  Intent,
  z.object({ type: z.literal('outcome'), made: z.boolean() }),
  Began,
  z.object({ type: z.literal('ended'), id: z.string(), steps: z.array(Step), folders: z.array(z.string()) }),
]);
type Entry = z.infer<typeof Entry>;

/** Each file's steps in order, with their positions in the log. */
type Histories = Map<string, (Step & { position: number })[]>;

/** What the log adds up to. */
interface Account {
  /** The run's changes that have not been undone. */
  histories: Histories;
  folders: Set<string>;
  touched: Set<string>;
  saved: Map<string, Saved>;
  undos: { intent: Intent; histories: Histories }[];
  unfinished?: Intent;
  commands: Map<string, Began & { position: number }>;
  entries: number;
  bytesRead: number;
}

const cachedAccounts = 16;
const accounts = new Map<string, Account>();

export const ledgerFolder = (runDir: string) => join(runDir, 'ledger');
const logFile = (runDir: string) => join(ledgerFolder(runDir), 'log.jsonl');
const bytesFile = (runDir: string) => join(ledgerFolder(runDir), 'bytes');

/** The run's account, up to date. Only what was appended since the last call is read. */
export function readAccount(runDir: string): Account {
  const size = entryAt(logFile(runDir))?.size ?? 0;
  const cached = accounts.get(runDir);
  const account = cached && cached.bytesRead <= size ? cached : emptyAccount();
  if (accounts.size > cachedAccounts) accounts.clear();
  accounts.set(runDir, account);
  if (account.bytesRead === size) return account;
  const added = readPart(logFile(runDir), account.bytesRead, size - account.bytesRead);
  const whole = added.subarray(0, added.lastIndexOf('\n') + 1);
  for (const line of whole.toString().split('\n')) {
    // A line that a crash tore is ended by the `!` that starts the next append, and so never reads as whole.
    if (line.endsWith('}')) enter(account, Entry.parse(JSON.parse(line)));
  }
  account.bytesRead += whole.length;
  return account;
}

/** Appends an entry. Only an outcome is not synced, since the files themselves tell it again. */
export function record(runDir: string, entry: Entry): void {
  append(runDir, logFile(runDir), `!\n${JSON.stringify(entry)}\n`, entry.type !== 'outcome');
}

/** Keeps bytes durably, and says where. */
export function saveBytes(runDir: string, contents: Map<string, Buffer>): Saved[] {
  if (contents.size === 0) return [];
  let end = append(runDir, bytesFile(runDir), Buffer.concat([...contents.values()]), true);
  return [...contents].map(([id, { length }]) => {
    end += length;
    return { id, offset: end - length, length };
  });
}

export function savedBytes(runDir: string, id: string): Buffer | undefined {
  const saved = readAccount(runDir).saved.get(id);
  return saved && readPart(bytesFile(runDir), saved.offset, saved.length);
}

function emptyAccount(): Account {
  return {
    histories: new Map(),
    folders: new Set(),
    touched: new Set(),
    saved: new Map(),
    undos: [],
    commands: new Map(),
    entries: 0,
    bytesRead: 0,
  };
}

function enter(account: Account, entry: Entry): void {
  const position = account.entries++;
  if (entry.type === 'intent') {
    account.unfinished = entry;
    for (const saved of entry.saved) account.saved.set(saved.id, saved);
  } else if (entry.type === 'outcome') {
    const intent = entry.made ? account.unfinished : undefined;
    account.unfinished = undefined;
    if (intent?.purpose === 'edit') addSteps(account, intent, position);
    if (intent?.purpose === 'redo') account.histories = account.undos.pop()?.histories ?? account.histories;
    if (intent?.purpose === 'undo') {
      account.undos.push({ intent, histories: account.histories });
      account.histories = new Map();
    }
  } else if (entry.type === 'began') {
    account.commands.set(entry.id, { ...entry, position });
  } else {
    addSteps(account, entry, account.commands.get(entry.id)?.position ?? position);
    account.commands.delete(entry.id);
  }
}

function addSteps(account: Account, { steps, folders }: Pick<Intent, 'steps' | 'folders'>, position: number): void {
  for (const folder of folders) account.folders.add(folder);
  for (const step of steps) {
    const history = account.histories.get(step.path) ?? [];
    // A command's step spans the edits that were made while it ran.
    while ((history.at(-1)?.position ?? -1) > position) history.pop();
    history.push({ ...step, position });
    account.histories.set(step.path, history);
    account.touched.add(step.path);
  }
}

/** Returns the offset at which the data starts. */
function append(runDir: string, file: string, data: string | Buffer, sync: boolean): number {
  const offset = entryAt(file)?.size;
  if (offset === undefined) fs.mkdirSync(ledgerFolder(runDir), { recursive: true, mode: 0o700 });
  const descriptor = fs.openSync(file, 'a', 0o600);
  try {
    fs.writeFileSync(descriptor, data);
    if (sync) fs.fdatasyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
  if (offset === undefined) syncFolder(ledgerFolder(runDir));
  return offset ?? 0;
}

function readPart(file: string, offset: number, length: number): Buffer {
  const descriptor = fs.openSync(file, 'r');
  try {
    const part = Buffer.alloc(length);
    return part.subarray(0, fs.readSync(descriptor, part, 0, length, offset));
  } finally {
    fs.closeSync(descriptor);
  }
}
