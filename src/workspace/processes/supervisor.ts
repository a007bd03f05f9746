import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { limits } from '../../limits.ts';
import { platform } from '../../platform.ts';

export interface Launch {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  stdin?: string;
  timeoutMs: number;
  signal?: AbortSignal;
  /** Exists only while the program runs. Not on Windows. */
  temporaryFolder?: string;
}

export interface Ending {
  /** Null if it was stopped; 127 if the program is missing; 128 + n if signal n ended it. */
  exitCode: number | null;
  timedOut: boolean;
  /** Both streams: the head and the tail, up to `limits.logBytes`. */
  output: string;
  /** Up to `limits.textBytes` each. */
  stdout: string;
  stderr: string;
}

/** The system's own bash where there is one: PATH may hold folders that a project can write to. */
export const bash = existsSync('/bin/bash') ? '/bin/bash' : 'bash';

/**
 * Runs the program in a process group of its own, and kills that group when the program ends or descriptor 3 closes.
 * The kernel closes it when the server dies, so not even SIGKILL leaves an orphan.
 * Node's pipes are sockets, on which Linux cannot open /dev/stdin or /dev/stderr: `cat` puts real pipes in between.
 */
const script = `
temporary=$1; shift
[ -z "$temporary" ] || command -p mkdir -m 700 "$temporary" || exit 126
exec 4< <(command -p cat 2>/dev/null) 5> >(command -p cat) 6> >(command -p cat >&2) </dev/null &>/dev/null
set -m
"$@" <&4 >&5 2>&6 3<&- 4<&- 5>&- 6>&- &
group=$!
set +m
exec 4<&- 5>&- 6>&-
{ read -r <&3; kill -KILL -- -$group; } &
wait $group
code=$?
kill -KILL -- -$group $!
[ -z "$temporary" ] || command -p rm -rf "$temporary"
exit $code`;

/** How long to wait for output that a process which left the group still holds open. */
const drainMs = 1000;
/** Node fires a longer timer at once. */
const longestTimerMs = 2 ** 31 - 1;

/** Runs a program with no terminal, until it ends, its time is up or the signal fires. Nothing of it stays behind. */
export async function supervise(launch: Launch): Promise<Ending> {
  launch.signal?.throwIfAborted();
  const child = start(launch);
  await once(child, 'spawn');
  const output = recording(limits.logBytes);
  const stdout = recording(limits.textBytes);
  const stderr = recording(limits.textBytes);
  const drained = Promise.all([record(child.stdout, [output, stdout]), record(child.stderr, [output, stderr])]);
  // A program need not read its input.
  child.stdin.on('error', () => {}).end(launch.stdin);

  let timedOut = false;
  const cancel = () => stop(child);
  const expire = () => {
    timedOut = true;
    stop(child);
  };
  const deadline = setTimeout(expire, Math.min(launch.timeoutMs, longestTimerMs));
  launch.signal?.addEventListener('abort', cancel);
  if (launch.signal?.aborted) cancel();
  const exitCode = await new Promise<number | null>((resolve) => child.on('exit', resolve));
  clearTimeout(deadline);
  launch.signal?.removeEventListener('abort', cancel);

  const closeAll = () => {
    for (const stream of child.stdio) stream?.destroy();
  };
  // setImmediate lets output that is already waiting be read first, should the event loop have stalled.
  const patience = setTimeout(() => setImmediate(closeAll), drainMs);
  await drained;
  clearTimeout(patience);
  closeAll();
  launch.signal?.throwIfAborted();
  return {
    exitCode: timedOut ? null : exitCode,
    timedOut,
    output: output.text(),
    stdout: stdout.text(),
    stderr: stderr.text(),
  };
}

function start({ argv, cwd, env, temporaryFolder = '' }: Launch) {
  const [program = '', ...args] = platform().isPosix
    ? [bash, '--norc', '-c', script, 'gatechart', temporaryFolder, ...argv]
    : argv;
  const stdio: 'pipe'[] = ['pipe', 'pipe', 'pipe', 'pipe'];
  return spawn(program, args, { cwd, env, stdio, detached: platform().isPosix, windowsHide: true });
}

function stop(child: ChildProcess) {
  if (!platform().isPosix)
    execFile('taskkill', ['/pid', String(child.pid), '/t', '/f'], { windowsHide: true }, () => child.kill());
  else child.stdio[3]?.destroy();
}

export interface Recording {
  add(bytes: Buffer): void;
  text(): string;
}

const gapAllowance = 100;
const longestHeldLine = 64 * 1024;

/** Keeps the head and the tail of what is added, within `limit` bytes, however much that is. */
export function recording(limit: number): Recording {
  const half = Math.floor((limit - gapAllowance) / 2);
  const head: Buffer[] = [];
  let earlier: Buffer[] = [];
  let latest: Buffer[] = [];
  let latestBytes = 0;
  let total = 0;
  return {
    add(bytes) {
      const room = Math.max(0, half - total);
      total += bytes.length;
      if (room > 0) head.push(bytes.subarray(0, room));
      if (room >= bytes.length) return;
      if (latestBytes >= half) [earlier, latest, latestBytes] = [latest, [], 0];
      latest.push(bytes.subarray(room));
      latestBytes += bytes.length - room;
    },
    text() {
      const tail = Buffer.concat([...earlier, ...latest]).subarray(-half);
      const lost = total - 2 * half;
      const gap = lost > 0 ? `\n[… ${lost} bytes of output left out …]\n` : '';
      return Buffer.concat([...head, Buffer.from(gap), tail]).toString();
    },
  };
}

/** Adds a stream to recordings a whole line at a time, so that two streams do not cut into each other's lines. */
export function record(stream: Readable, recordings: Recording[]): Promise<void> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  const release = (rest: Buffer) => {
    for (const piece of held) for (const each of recordings) each.add(piece);
    held = [rest];
    heldBytes = rest.length;
  };
  stream.on('data', (chunk: Buffer) => {
    heldBytes += chunk.length;
    const end = chunk.lastIndexOf('\n') + 1 || chunk.length;
    held.push(chunk.subarray(0, end));
    if (chunk[end - 1] === 0x0a || heldBytes > longestHeldLine) release(chunk.subarray(end));
  });
  return new Promise((resolve) => stream.on('close', () => resolve(release(Buffer.alloc(0)))));
}
