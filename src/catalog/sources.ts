import { isUtf8 } from 'node:buffer';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { shipped } from '../installation.ts';
import { limits } from '../limits.ts';
import { messageOf } from '../refusal.ts';
import { resolvePath } from '../workspace/files/paths.ts';
import { contains } from '../workspace/files/projects.ts';
import { isSecret } from '../workspace/files/secrets.ts';
import { InvalidDefinition, type Problem, tryLoading } from './problems.ts';

/** Where definitions come from: gatechart's own package, or a project. */
export interface Origin {
  root: string;
  builtIn: boolean;
}

export const builtIn: Origin = { root: shipped(), builtIn: true };

/** A definition's text, with no BOM and with LF line ends. `file` is relative to its origin. */
export interface Source {
  origin: Origin;
  file: string;
  text: string;
}

/** Whatever goes wrong in `read` is a problem of this file. */
export function inFile<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new InvalidDefinition([{ file, message: messageOf(error).replace(`${file} `, 'This ') }]);
  }
}

/** A definition is shown to models, so it may be only where an agent could read it. The store is never in a project. */
function locate(origin: Origin, file: string): string {
  if (origin.builtIn) return join(origin.root, file);
  return resolvePath({ root: origin.root, home: devNull }, file, 'read').absolute;
}

function textOf(path: string): string {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error('This is not a regular file.');
  if (stats.size > limits.definitionBytes) {
    throw new Error(`The file has ${stats.size} bytes, and the limit is ${limits.definitionBytes}. Shorten it.`);
  }
  const bytes = readFileSync(path);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error('This is not UTF-8 text. Save it as UTF-8.');
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}

export function readSource(origin: Origin, file: string): Source {
  return { origin, file, text: inFile(file, () => textOf(locate(origin, file))) };
}

export function isPresent(origin: Origin, file: string): boolean {
  return existsSync(join(origin.root, file));
}

/**
 * The files in and below a folder, in order of name, and the links and folders that could not be followed. Hidden and
 * secret files are left out. With `confined`, so is a link that leaves the folder.
 */
export function listFiles(origin: Origin, folder: string, { confined = false } = {}) {
  const files: string[] = [];
  const problems: Problem[] = [];
  const visited = new Set<string>();

  function visit(path: string) {
    const real = locate(origin, path);
    const [top] = visited;
    // A link to a folder above would list the rest of the project.
    if (top && (visited.has(real) || contains(real, top) || (confined && !contains(top, real)))) return;
    if (!statSync(real).isDirectory()) return void files.push(path);
    visited.add(real);
    for (const entry of readdirSync(real, { withFileTypes: true })) {
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      if (!origin.builtIn && isSecret(entry.name)) continue;
      if (entry.isFile()) files.push(`${path}/${entry.name}`);
      else tryVisit(`${path}/${entry.name}`);
    }
  }

  function tryVisit(path: string) {
    problems.push(...tryLoading(() => inFile(path, () => visit(path))).problems);
  }

  if (isPresent(origin, folder)) tryVisit(folder);
  return { files: files.sort(), problems };
}
