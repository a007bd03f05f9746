import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { memoized } from '../../collections.ts';
import { shipped } from '../../installation.ts';
import { bytesOfName, entryAt, namesIn, readableNames, textIn } from '../files/lookup.ts';
import { temporaryIn, withTemporary } from '../files/owners.ts';
import { followLinks } from '../files/paths.ts';
import { childEnvironment, programIn } from './environment.ts';
import { type Attempts, attemptsIn, listeningServices, mayReach, ownAddresses } from './network.ts';
import { inOrder, type Policy, type Rule, temporaryVariables } from './policy.ts';
import { bash, type Ending, type Launch, supervise } from './supervisor.ts';

// The Linux sandbox. A command gets its own mounts, processes and network, so its loopback holds only its own servers.

/** Where a command's private folder on the host appears, for the sockets of the services that it was granted. */
const relayFolder = '/tmp/.gatechart';

/** Outside the sandbox. bubblewrap reads its options from a file, since a file's name need not be valid text. */
const start = `exec "$@" 8>"$0/counters" 9<"$0/options"`;

/** The same, in a network that slirp4netns connects to the outside. This machine's own addresses lead nowhere there. */
const startWithInternet = `
mkfifo "$0/made" "$0/ready"
{ read -r <"$0/made"; exec slirp4netns --configure --disable-host-loopback --ready-fd 4 $$ tap0 4>"$0/ready"; } &>"$0/slirp" </dev/null &
exec unshare --map-root-user --net "$BASH" --norc -c '
  echo >"$0/made"
  read -r -n 1 <"$0/ready" || { cat "$0/slirp" >&2; exit 126; }
  for address in $(<"$0/addresses"); do ip address add "$address" dev lo; done
  ${start}' "$0" "$@"`;

/** Inside the sandbox: waits for the relay, if there is one, runs the command, and reports the network's counters. */
const inside = `
[ -z "$1" ] || read -r < <(exec "$1" ${relayFolder}/relay.cjs 8>&-)
shift
{ "$@" 2>&7 7>&- 8>&-; } 7>&2 2>/dev/null
code=$?
echo "$(</proc/net/snmp)" >&8
exit $code`;

export async function inBubblewrap(
  launch: Launch,
  policy: Policy,
  tries = 2,
): Promise<Ending & { attempts?: Attempts }> {
  const { env } = launch;
  const { services, all, internet } = policy.network;
  const ports = all ? [] : services.filter((service) => typeof service === 'number');
  const folder = temporaryIn(tmpdir());
  mkdirSync(folder, { mode: 0o700 });
  const relays = await Promise.all(ports.map((port) => relay(folder, port)));
  try {
    const options = [
      ...['--die-with-parent', '--unshare-user', '--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL'],
      ...['--uid', String(process.getuid?.()), '--gid', String(process.getgid?.())],
      ...(all || internet ? [] : ['--unshare-net']),
      ...(await mounts(launch, policy)),
      ...(ports.length > 0 ? relayFiles(folder) : []),
      ...(internet ? internetFiles(folder) : []),
      ...['--chdir', policy.cwd ?? launch.cwd],
    ];
    writeFileSync(join(folder, 'options'), bytesOfName(`${options.join('\0')}\0`));
    const node = ports.length > 0 ? (programIn(env, 'node') ?? process.execPath) : '';
    const ending = await supervise({
      ...launch,
      argv: [
        ...[bash, '--norc', '-c', internet ? startWithInternet : start, folder],
        ...[programIn(env, 'bwrap') ?? 'bwrap', '--args', '9', bash, '--norc', '-c', inside, 'gatechart', node],
        ...['/usr/bin/env', ...temporaryVariables('/tmp', env), ...launch.argv],
      ],
    });
    const counters = textIn(join(folder, 'counters'));
    // A file or socket that vanished after it was looked at keeps the sandbox from starting.
    if (counters === '' && ending.output.startsWith('bwrap: ') && tries > 1) {
      return await inBubblewrap(launch, policy, tries - 1);
    }
    return { ...ending, attempts: all || counters === '' ? undefined : attemptsIn(counters) };
  } finally {
    for (const server of relays) server.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function mounts(launch: Launch, { rules, network, privateHome, privateCache }: Policy): Promise<string[]> {
  const sockets = (await listeningServices(['unix'])).filter((service) => typeof service === 'string');
  const socketRules = sockets.flatMap((path): Rule[] => {
    if (!entryAt(path)?.isSocket()) return [];
    if (mayReach(network, path)) return [{ path, access: 'read' }];
    return path.startsWith('/run/') ? [] : [{ path, access: 'hide' }];
  });
  return [
    ...['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
    ...privateFolders(launch, rules),
    ...(privateHome ? openToNewEntries(privateHome) : []),
    ...(privateCache ? await writableCache(privateCache) : []),
    ...inOrder([...rules, ...socketRules]).flatMap(mountFor),
  ];
}

function mountFor({ path, access, from }: Rule): string[] {
  if (access === 'overlay') return overlayOn(path, from);
  if (access !== 'hide') return [access === 'write' ? '--bind' : '--ro-bind', from ?? path, path];
  return entryAt(path)?.isDirectory() ? ['--tmpfs', path] : ['--ro-bind', from ?? '/dev/null', path];
}

/**
 * Java and many test suites write to /tmp whatever TMPDIR says, and /run is where services keep their sockets, so each
 * command gets its own of both. What it is known to need from the real ones shows through, read-only.
 */
function privateFolders({ argv, cwd, env }: Launch, rules: Rule[]): string[] {
  const inRun = namesIn('/run').map((name) => `/run/${name}`);
  const links = inRun.filter((path) => entryAt(path)?.isSymbolicLink());
  const open = rules.flatMap(({ path, access }) => (access === 'hide' ? [] : path));
  const needed = [shipped(), cwd, env.HOME ?? '', followLinks('/etc/resolv.conf'), ...(env.PATH ?? '').split(':')];
  const shown = new Set([
    ...[...needed, ...open].flatMap((path) => path.match(/^\/tmp\/[^/]+/) ?? []),
    ...(argv.join(' ').match(/(?<![\w./])\/tmp\/\w[\w.-]*/g) ?? []),
    ...needed.filter((path) => path.startsWith('/run/') && !links.some((link) => path.startsWith(`${link}/`))),
  ]);
  return [
    ...['--tmpfs', '/tmp', ...(inRun.length > 0 ? ['--tmpfs', '/run'] : [])],
    ...links.flatMap((link) => ['--symlink', readlinkSync(link), link]),
    ...[...shown].flatMap((path) => ['--ro-bind-try', path, path]),
  ];
}

const overlayOn = (path: string, from = path) => ['--overlay-src', from, '--tmp-overlay', path];

async function worksInOverlay(folder: string, script = ':'): Promise<boolean> {
  const bwrap = programIn(await childEnvironment(), 'bwrap') ?? 'bwrap';
  const options = ['--unshare-user', '--ro-bind', '/', '/', ...overlayOn(folder), '--chdir', folder];
  const probe = [...options, bash, '--norc', '-c', script];
  return new Promise((resolve) => execFile(bwrap, probe, (error) => resolve(!error)));
}

/** False before bubblewrap 0.10, on some filesystems, and for a folder that has a mount in it. */
export const canOverlay = memoized((folder: string) => worksInOverlay(folder));

/** Whether a command can work in an overlay on this folder's filesystem. Before Linux 6.6 it could not replace a folder there. */
export const canOverlayIn = memoized(
  (folder: string) =>
    withTemporary(folder, (sample) => {
      mkdirSync(join(sample, 'old'), { recursive: true });
      return worksInOverlay(sample, 'rmdir old && mkdir old');
    }),
  (folder) => entryAt(folder)?.dev,
);

/**
 * Browsers and package managers that were downloaded there stay in reach. What the command writes goes when it ends.
 * Before 0.10 bubblewrap has no overlays, so a command can add folders there but not write to those that exist.
 */
async function writableCache(cache: string): Promise<string[]> {
  return (await canOverlay(cache)) ? overlayOn(cache) : openToNewEntries(cache);
}

/** Each is a mount. */
const mostEntries = 500;

/** What is in the folder stays read-only. A link stays a link, or it would show what a rule hides at its target. */
function openToNewEntries(folder: string): string[] {
  const entries = readableNames(folder).map((name) => join(folder, name));
  if (entries.length > mostEntries) return [];
  const shown = (entry: string) =>
    entryAt(entry)?.isSymbolicLink() ? ['--symlink', readlinkSync(entry), entry] : ['--ro-bind-try', entry, entry];
  return ['--tmpfs', folder, ...entries.flatMap(shown)];
}

/** The outer half of a relay: a Unix socket, which the sandbox can reach, that leads to a port of this machine. */
async function relay(folder: string, port: number) {
  const server = createServer({ allowHalfOpen: true }, (client) => {
    pipeline(client, connect({ host: 'localhost', port, allowHalfOpen: true }), client, () => {});
  });
  await once(server.listen(join(folder, String(port))), 'listening');
  return server;
}

function relayFiles(folder: string): string[] {
  writeFileSync(join(folder, 'relay.cjs'), textIn(shipped('resources/sandbox/relay.cjs')));
  return ['--ro-bind', folder, relayFolder];
}

function internetFiles(folder: string): string[] {
  const addresses = ownAddresses().flatMap(({ family, address }) => (family === 'IPv4' ? address : []));
  writeFileSync(join(folder, 'addresses'), addresses.join('\n'));
  // The address at which slirp4netns passes lookups on to this machine's resolver.
  writeFileSync(join(folder, 'resolv.conf'), 'nameserver 10.0.2.3\n');
  return existsSync('/etc/resolv.conf')
    ? ['--ro-bind', join(folder, 'resolv.conf'), followLinks('/etc/resolv.conf')]
    : [];
}
