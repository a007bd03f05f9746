import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { platform } from '../../platform.ts';
import { codeOf, Refusal } from '../../refusal.ts';
import { entryAt, onDisk } from './lookup.ts';
import { temporaryIn } from './owners.ts';

/** The mode of a symbolic link, whose content is its target. */
export const linkMode = 0o120000;

/**
 * Replaces a file in one step that survives a crash, making its folder if need be. Without `mode` it keeps its own.
 * The temporary file lives in `scratchDir` when that is on the same filesystem, and otherwise beside the file.
 */
export function writeDurably(file: string, content: string | Buffer, scratchDir: string, mode?: number): void {
  replaceWith(stage(file, content, scratchDir, mode), file);
  syncFolder(dirname(file));
}

/** The same without waiting for the disk, for what can be made again. A power cut may leave the old content, or none. */
export function writeAtomically(file: string, content: string, scratchDir: string): void {
  replaceWith(stage(file, content, scratchDir, undefined, false), file);
}

function replaceWith(temporary: string, file: string): void {
  try {
    install(temporary, file);
  } finally {
    fs.rmSync(onDisk(temporary), { force: true });
  }
}

/** The half of a write that needs disk space. Returns a temporary file for `install`, or leaves nothing. */
export function stage(file: string, content: string | Buffer, scratchDir: string, mode?: number, sync = true): string {
  const beside = nearestFolder(dirname(file));
  const temporary = temporaryIn(entryAt(scratchDir)?.dev === fs.statSync(onDisk(beside)).dev ? scratchDir : beside);
  try {
    if (mode === linkMode) fs.symlinkSync(content, onDisk(temporary));
    else create(temporary, content, entryAt(file), mode, sync);
    return temporary;
  } catch (error) {
    fs.rmSync(onDisk(temporary), { force: true });
    throw error;
  }
}

/** Moves a staged file into place. The move is durable once its folder is synced. */
export function install(temporary: string, file: string): void {
  fs.mkdirSync(onDisk(dirname(file)), { recursive: true });
  try {
    rename(temporary, file);
  } catch (error) {
    // Two mounts of one filesystem have the same device number, yet nothing can be renamed across them.
    if (codeOf(error) !== 'EXDEV') throw error;
    const { content, mode } = readEntry(temporary);
    if (dirname(temporary) !== dirname(file)) writeDurably(file, content, dirname(file), mode);
    // In AppData, a packaged Windows app may be unable to rename even within a folder.
    else if (mode !== linkMode) fs.writeFileSync(onDisk(file), content, { flush: true });
    else throw error;
    fs.rmSync(onDisk(temporary));
  }
}

const longestPauseMs = 1024;

/** Windows refuses a rename while any program has either file open, as a virus scanner or another gatechart briefly may. */
export function rename(from: string, to: string, pauseMs = 1): void {
  try {
    fs.renameSync(onDisk(from), onDisk(to));
  } catch (error) {
    if (platform().isPosix || !['EPERM', 'EACCES', 'EBUSY'].includes(String(codeOf(error)))) throw error;
    if (pauseMs > longestPauseMs) {
      throw new Refusal(`${to} is read-only, or open in another program. Ask the user to free it, and try again.`);
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    rename(from, to, pauseMs * 2);
  }
}

/** A file's bytes and permissions, or a link's target and `linkMode`. */
export function readEntry(path: string): { content: Buffer; mode: number } {
  const entry = fs.lstatSync(onDisk(path));
  if (entry.isSymbolicLink()) return { content: fs.readlinkSync(onDisk(path), 'buffer'), mode: linkMode };
  return { content: fs.readFileSync(onDisk(path)), mode: entry.mode & 0o7777 };
}

export function syncFolder(folder: string): void {
  if (!platform().isPosix) return;
  const descriptor = fs.openSync(onDisk(folder), 'r');
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** This path, or else the closest one above it, that is a folder. */
export function nearestFolder(path: string): string {
  return entryAt(path)?.isDirectory() || dirname(path) === path ? path : nearestFolder(dirname(path));
}

function create(
  path: string,
  content: string | Buffer,
  replaced: fs.Stats | undefined,
  mode: number | undefined,
  sync: boolean,
): void {
  const old = replaced?.isFile() ? replaced : undefined;
  const permissions = mode ?? old?.mode;
  const descriptor = fs.openSync(onDisk(path), 'wx', permissions);
  try {
    fs.writeFileSync(descriptor, content);
    if (old && process.getuid?.() === 0) fs.fchownSync(descriptor, old.uid, old.gid);
    if (permissions !== undefined) fs.fchmodSync(descriptor, permissions & 0o7777);
    if (sync) fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
