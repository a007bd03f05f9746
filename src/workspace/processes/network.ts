import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { promisify } from 'node:util';
import * as z from 'zod';
import { platform } from '../../platform.ts';
import { attempt } from '../../refusal.ts';
import { followLinks } from '../files/paths.ts';

/** One of this machine's services: a TCP port, or the real path of a Unix socket. */
export type Service = number | string;

/** What checks may reach besides their own servers. With `all`, they share this machine's network. */
export const Network = z.object({
  services: z.array(z.union([z.int(), z.string()])).default([]),
  internet: z.boolean().default(false),
  all: z.boolean().default(false),
});
export type Network = z.infer<typeof Network>;
export const noNetwork: Network = { services: [], internet: false, all: false };

/** What the kernel counted while a command ran. Only Linux tells. */
export interface Attempts {
  /** A connection to this machine found nothing listening. */
  local: boolean;
  /** A packet had no route out, or a name lookup no resolver. */
  outside: boolean;
}

const controlSocket =
  /docker|podman|containerd|dbus|systemd|\/bus$|keyring|gnupg|gcr|agent|\.X11-unix|wayland|tmux|\/WSLg?\/|com\.apple\.launchd/i;

/** Where Docker and the SSH agent are said to be. These count as listening, whatever the system's list shows. */
function announcedSockets(): string[] {
  const { SSH_AUTH_SOCK, DOCKER_HOST } = process.env;
  const paths = [SSH_AUTH_SOCK, DOCKER_HOST?.replace(/^unix:\/\//, ''), '/var/run/docker.sock'];
  return paths.flatMap((path) => (path?.startsWith('/') && existsSync(path) ? followLinks(path) : []));
}

/** Whether it would sign, or run a program, on a check's behalf. No grant opens such a socket. */
export const isControlSocket = (service: Service) =>
  typeof service === 'string' && (controlSocket.test(service) || announcedSockets().includes(service));

/** A kernel without IPv6 has no table for it. */
const table = (file: string) => attempt(() => readFileSync(file, 'utf8').trim().split('\n')) ?? [];

/** What is listening on this machine now. */
export async function listeningServices(tables = ['tcp', 'tcp6', 'unix']): Promise<Service[]> {
  const lines = platform().hasProc
    ? tables.flatMap((name) => table(`/proc/net/${name}`))
    : (await promisify(execFile)('/usr/sbin/netstat', ['-an'], { maxBuffer: 2 ** 26 })).stdout.split('\n');
  return [...new Set([...lines.flatMap(serviceIn), ...announcedSockets()])];
}

/** Reads a line of Linux's tables, or of macOS's `netstat -an`, which pads a socket's address with spaces. */
export function serviceIn(line: string): Service[] {
  const inProc = /^ *\d+: \w+:(\w{4}) \w+:\w{4} 0A /.exec(line)?.[1];
  const inNetstat = /^tcp.*\.(\d+) +\*\.\* +LISTEN/.exec(line)?.[1];
  const socket = /^ *[\da-f]+:? [^/@]* (\/.*)$/i.exec(line)?.[1];
  if (inProc) return [Number.parseInt(inProc, 16)];
  if (inNetstat) return [Number(inNetstat)];
  return socket ? [followLinks(socket)] : [];
}

/** Reads a network namespace's own `/proc/net/snmp`, in which a line of names comes before each line of counts. */
export function attemptsIn(snmp: string): Attempts {
  const rows = snmp.split('\n').map((line) => line.split(' '));
  const count = (protocol: string, name: string) => {
    const [names = [], counts = []] = rows.filter(([first]) => first === `${protocol}:`);
    return Number(counts[names.indexOf(name)] ?? 0);
  };
  return { local: count('Tcp', 'AttemptFails') > 0, outside: count('Ip', 'OutNoRoutes') + count('Udp', 'NoPorts') > 0 };
}

export function together(one: Network, other: Network): Network {
  return {
    services: [...new Set([...one.services, ...other.services])],
    internet: one.internet || other.internet,
    all: one.all || other.all,
  };
}

/** The part of `wanted` that `had` does not cover, if there is any. */
export function beyond(wanted: Network, had: Network): Network | undefined {
  const services = wanted.services.filter((service) => !had.services.includes(service));
  const rest = { services, internet: wanted.internet && !had.internet, all: wanted.all };
  return !had.all && (services.length > 0 || rest.internet || rest.all) ? rest : undefined;
}

export function describeNetwork({ services, internet, all }: Network): string {
  if (all) return "the internet and all of this machine's services";
  const named = services.map((service) => (typeof service === 'number' ? `port ${service}` : service)).join(', ');
  return [named && `${named} on this machine`, internet && 'the internet'].filter(Boolean).join(', and ') || 'nothing';
}

/** Whether a command with this grant may connect to one of this machine's services. */
export const mayReach = ({ all, services }: Network, service: Service) =>
  !isControlSocket(service) && (all || services.includes(service));

/** This machine's addresses, other than loopback. */
export const ownAddresses = () =>
  Object.values(networkInterfaces()).flatMap((addresses = []) => addresses.filter(({ internal }) => !internal));
