import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { networkInterfaces } from 'node:os';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { folderWith } from '../support/folders.ts';

if (!process.env.GATECHART_MADE || Object.keys(networkInterfaces()).join() !== 'lo') {
  throw new Error('Run these with `npm run test:clients`, which takes the network away first.');
}

/** Holds the bundle, and gatechart as installed from its tarball and from git. */
export const made = process.env.GATECHART_MADE;

const bin = fileURLToPath(new URL('programs/node_modules/.bin', import.meta.url));
export const node24 = `${bin}/node`;

export const importProgram = (name) =>
  import(pathToFileURL(createRequire(new URL('programs/', import.meta.url)).resolve(name)).href);

/** Node 24 and an empty home folder, and nothing else of this machine's but its PATH. */
export const programEnvironment = (env = {}) => ({ PATH: `${bin}:${process.env.PATH}`, HOME: folderWith(), ...env });

/** Runs a program in that environment, and gives its output. Fails the test unless it exits 0. */
export async function runProgram(name, args, { cwd = folderWith(), env = {} } = {}) {
  const running = promisify(execFile)(name, args, {
    cwd,
    env: programEnvironment(env),
    timeout: 200_000,
  });
  running.child.stdin.end();
  const { stdout } = await running.catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}
