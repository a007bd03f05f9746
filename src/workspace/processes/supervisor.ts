import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { limits } from '../../limits.ts';
import { record, recording } from './output.ts';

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
  /** Null if it was stopped. */
  exitCode: number | null;
  timedOut: boolean;
  output: string;
  stdout: string;
  stderr: string;
}

export const onWindows = process.platform === 'win32';

/** The system's own bash where there is one: PATH may hold folders that a project can write to. */
export const bash = !onWindows && existsSync('/bin/bash') ? '/bin/bash' : 'bash';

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
  const [program = '', ...args] = onWindows
    ? argv
    : [bash, '--norc', '-c', script, 'gatechart', temporaryFolder, ...argv];
  const stdio: 'pipe'[] = ['pipe', 'pipe', 'pipe', 'pipe'];
  return spawn(program, args, { cwd, env, stdio, detached: !onWindows, windowsHide: true });
}

function stop(child: ChildProcess) {
  if (onWindows) execFile('taskkill', ['/pid', String(child.pid), '/t', '/f'], () => child.kill());
  else child.stdio[3]?.destroy();
}
