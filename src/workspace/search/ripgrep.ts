import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { limits } from '../../limits.ts';
import { Refusal } from '../../refusal.ts';

/** Runs ripgrep in a folder, hidden files included. It is stopped, and `complete` is false, once it has printed too much. */
export async function ripgrep(folder: string, args: string[], signal?: AbortSignal) {
  const { rgPath } = await import('@vscode/ripgrep');
  const options = ['--no-config', '--no-ignore-global', '--no-messages', '--hidden', '--null', '--path-separator=/'];
  signal?.throwIfAborted();
  const child = spawn(rgPath, [...options, ...args], {
    cwd: folder,
    env: {},
    stdio: ['ignore', 'pipe', 'pipe'],
    windowsHide: true,
    signal,
  });
  const chunks: Buffer[] = [];
  let bytes = 0;
  child.stdout.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > limits.logBytes) child.kill();
  });
  const exit = new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
  const [code, errors] = await Promise.all([exit, text(child.stderr)]).finally(() => signal?.throwIfAborted());
  if (code === 2 && bytes === 0 && /regex|pattern|literal/.test(errors)) {
    const cause = /^error: (.*)/m.exec(errors)?.[1] ?? errors.trim();
    throw new Refusal(`The pattern is not a valid regular expression: ${cause}. Put \\ before a literal ( [ { or *.`);
  }
  if (bytes <= limits.logBytes && code !== 0 && code !== 1 && code !== 2) {
    throw new Refusal(`Nothing can be searched: ${rgPath} ended with ${code ?? 'a signal'}. ${errors}`.trim());
  }
  return { output: Buffer.concat(chunks).toString(), complete: bytes <= limits.logBytes };
}
