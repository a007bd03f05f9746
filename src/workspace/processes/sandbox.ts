import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { shipped } from '../../installation.ts';
import { messageOf } from '../../refusal.ts';
import { childEnvironment, programIn } from './environment.ts';
import { bash, type Ending, type Launch, supervise } from './supervisor.ts';

/** What a confined command may do. Everything else is readable and nothing else is writable. Paths are absolute. */
export interface Policy {
  network: boolean;
  writable: string[];
  /** Exceptions to `writable`. */
  readOnly: string[];
  hidden: string[];
  /** Hidden by a blank stand-in, for tools that stop at settings they cannot read. */
  blanked?: string[];
  /** Stay readable, even within a hidden folder. */
  visible: string[];
}

let problem: Promise<string | undefined> | undefined;

/** Why no sandbox can start here, with the remedy. Found out once, by starting one. */
export function sandboxProblem(): Promise<string | undefined> {
  problem ??= diagnose();
  return problem;
}

async function diagnose(): Promise<string | undefined> {
  if (process.platform !== 'linux' && process.platform !== 'darwin') {
    return 'The sandbox needs macOS or Linux. On Windows, run gatechart inside WSL 2.';
  }
  const env = await childEnvironment();
  if (process.platform === 'linux' && !programIn(env, 'bwrap')) {
    return 'The sandbox needs bubblewrap. Install it (`apt install bubblewrap`, `dnf install bubblewrap`) and restart gatechart.';
  }
  const { exitCode, output } = await runConfined(
    { argv: ['true'], cwd: '/', env, timeoutMs: 30_000 },
    { network: false, writable: [], readOnly: [], hidden: [], visible: [] },
  ).catch((error) => ({ exitCode: null, output: messageOf(error) }));
  if (exitCode === 0) return undefined;
  const remedy =
    process.platform === 'linux'
      ? 'Allow unprivileged user namespaces (on Ubuntu 24.04 and later, `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in a container, its security options)'
      : 'Start gatechart outside any other sandbox';
  return `The sandbox cannot start: ${output.trim() || 'it gave no reason'}. ${remedy} and restart gatechart.`;
}

/**
 * Uses sandbox-runtime's platform modules, not its SandboxManager: that holds one policy per process and starts
 * proxies, where we need several policies at once and either the whole network or none.
 */
export function runConfined(launch: Launch, policy: Policy): Promise<Ending> {
  return process.platform === 'linux' ? inBubblewrap(launch, policy) : inSeatbelt(launch, policy);
}

async function inBubblewrap(launch: Launch, policy: Policy): Promise<Ending> {
  const runtime = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js');
  const { quote } = await import('@anthropic-ai/sandbox-runtime/dist/utils/shell-quote.js');
  const wrapped = await awayFromProjects(() =>
    runtime.wrapCommandWithSandboxLinux({
      // To keep a missing path from being created, the runtime would put a placeholder file there.
      ...parameters({
        ...policy,
        readOnly: policy.readOnly.filter(existsSync),
        hidden: policy.hidden.filter(mayExist),
      }),
      bwrapPath: programIn(launch.env, 'bwrap'),
      // No program: its search of the working folder for more files to protect would find nothing.
      ripgrepConfig: { command: '' },
    }),
  );
  try {
    // The runtime has no option for a mount beneath its own, so ours go right after the root's.
    const mounted = wrapped.replace(' --ro-bind / / ', (root) => `${root}${quote(privateTmp(launch, policy))} `);
    return await supervise(through(mounted, launch, policy, '/tmp'));
  } finally {
    runtime.cleanupBwrapMountPoints();
  }
}

/** The runtime hides nothing at a missing path, but is slow to find that out. One that cannot be looked at, it covers. */
function mayExist(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return true;
  }
}

async function inSeatbelt(launch: Launch, policy: Policy): Promise<Ending> {
  const runtime = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js');
  const temporaryFolder = join(realpathSync(tmpdir()), `gc-${randomBytes(4).toString('hex')}`);
  const devices = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/fd', '/dev/dtracehelper'];
  const wrapped = awayFromProjects(() =>
    runtime.wrapCommandWithSandboxMacOS({
      ...parameters({ ...policy, hidden: [], writable: [...policy.writable, temporaryFolder, ...devices] }),
      // Unlike `denyOnly`, this does not take a folder named [id] for a pattern.
      degradeToDenyPaths: policy.hidden,
      // Go verifies certificates through a system service.
      enableWeakerNetworkIsolation: policy.network,
      allowPty: policy.network,
    }),
  );
  return supervise({ ...through(wrapped, launch, policy, temporaryFolder), temporaryFolder });
}

function parameters(policy: Policy) {
  return {
    // The words arrive in variables, since each of the runtime's layers of quoting would multiply their length.
    command: `for GATECHART_WORD in $GATECHART_WORDS; do set -- "$@" "\${!GATECHART_WORD}"; done; unset \${!GATECHART_@}; exec "$@"`,
    binShell: bash,
    needsNetworkRestriction: !policy.network,
    allowAllUnixSockets: policy.network,
    readConfig: { denyOnly: policy.hidden, allowWithinDeny: [...policy.visible, ...policy.writable] },
    maskedFileBinds: policy.blanked?.filter(existsSync).map((realPath) => ({
      realPath,
      fakePath: shipped('resources/sandbox', realPath.endsWith('.xml') ? 'blank.xml' : 'blank'),
    })),
    writeConfig: { allowOnly: policy.writable, denyWithinAllow: policy.readOnly },
  };
}

function through(wrapped: string, launch: Launch, policy: Policy, temporary: string): Launch {
  const locations = ['TMPDIR', 'TMP', 'TEMP'].map((name) => `${name}=${temporary}`);
  // Otherwise Gradle would hand its work to a daemon that the user has running outside the sandbox.
  const gradle = `GRADLE_OPTS=${launch.env.GRADLE_OPTS ?? ''} -Dorg.gradle.daemon.registry.base=${temporary}/gradle`;
  // Go and uv refuse to work without a cache that they can write to.
  const caches = policy.network ? [] : [`GOCACHE=${temporary}/go-build`, `UV_CACHE_DIR=${temporary}/uv`];
  const argv = ['/usr/bin/env', ...locations, gradle, ...caches, ...launch.argv];
  const words = Object.fromEntries(argv.map((word, index) => [`GATECHART_${index}`, word]));
  const env = { ...launch.env, ...words, GATECHART_WORDS: Object.keys(words).join(' ') };
  return { ...launch, argv: [bash, '--norc', '-c', `exec ${wrapped}`], env };
}

/**
 * The runtime guards a dozen names (.bashrc, .vscode, …) in the process's working folder, on Linux with placeholder
 * files. It reads that folder before it first yields, so for that instant we name one that holds no project.
 */
function awayFromProjects<T>(wrap: () => T): T {
  const { cwd } = process;
  process.cwd = () => '/var/empty';
  try {
    return wrap();
  } finally {
    process.cwd = cwd;
  }
}

/**
 * Java and many test suites write to /tmp whatever TMPDIR says, so each command gets its own, which vanishes with it.
 * What the command is known to need from the real one shows through, read-only.
 */
function privateTmp({ argv, cwd, env }: Launch, { visible, writable }: Policy): string[] {
  const folders = [shipped(), cwd, env.HOME ?? '', ...(env.PATH ?? '').split(':'), ...visible, ...writable];
  const entries = new Set([
    ...folders.flatMap((folder) => folder.match(/^\/tmp\/[^/]+/) ?? []),
    ...(argv.join(' ').match(/(?<![\w./])\/tmp\/\w[\w.-]*/g) ?? []),
  ]);
  return ['--tmpfs', '/tmp', ...[...entries].flatMap((entry) => ['--ro-bind-try', entry, entry])];
}
