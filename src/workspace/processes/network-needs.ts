import { networkInterfaces } from 'node:os';
import { basename } from 'node:path';
import { dependencyFolders, repositoryFolders } from '../files/generated.ts';
import { ripgrep } from '../search/ripgrep.ts';
import type { Command, Exit } from './commands.ts';
import { childEnvironment } from './environment.ts';
import { beyond, canSeparateInternet, controlSocket, listeningServices, type Network, noNetwork } from './network.ts';

// Works out what a check that failed in the sandbox was trying to reach, without ever letting it try.

const lookupFailed =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|network is unreachable|(not|unable to|failed to) resolve (host|'|")|name resolution|name or service not known|nodename nor servname|UnknownHost|no such host|dial tcp: lookup|dns error|ERR_(NAME_NOT_RESOLVED|INTERNET_DISCONNECTED)/i;
const connectionFailed = /ECONN|connect|fetch failed|failed to fetch|socket|unreachable|unavailable|URLError|dial tcp/i;
const namedPort = /(?:localhost|127\.0\.0\.1|::1\]?|0\.0\.0\.0)[:/](\d{2,5})\b|\bport[ =:]+(\d{2,5})\b/gi;

/** Drivers use these when a project names no port: PostgreSQL, MySQL, Redis, MongoDB, memcached and so on. */
const defaultPorts = [5432, 3306, 6379, 27017, 11211, 9200, 5672, 9092, 1433, 1521, 9042, 8123, 7687];

/** What the command would have to be granted, beyond what it had. Undefined if it did not fail for want of a network. */
export async function networkNeeded(command: Command, exit: Exit): Promise<Network | undefined> {
  const { network = noNetwork } = command;
  const output = exit.output.slice(-1_000_000);
  if (!exit.confined || network.all || !(connectionFailed.test(output) || lookupFailed.test(output))) return undefined;
  // Seatbelt counts nothing, but its refusals have a code of their own.
  const { local, outside } = exit.attempts ?? { local: /EPERM|not permitted/i.test(output), outside: false };

  const listening = (await listeningServices()).filter((service) => !controlSocket.test(String(service)));
  const sockets = listening.filter((path) => typeof path === 'string' && output.includes(`/${basename(path)}`));
  const ports = listening.filter((port) => typeof port === 'number');
  const services = [...sockets, ...(local ? await portsWanted(command, output, ports) : [])];
  const internet = lookupFailed.test(output) ? (exit.attempts?.outside ?? true) : outside && services.length === 0;

  const ownAddresses = Object.values(networkInterfaces()).flatMap((each = []) =>
    each.filter(({ internal }) => !internal),
  );
  const isOwnAddress = ownAddresses.some(({ address }) => output.includes(`${address}:`));
  const all = internet && (isOwnAddress || !canSeparateInternet(await childEnvironment()));
  return beyond({ services, internet, all }, all ? noNetwork : network);
}

/** The listening ports that the failure names. If it names none: those that the project names, or else the usual ones. */
async function portsWanted({ place, env = {} }: Command, output: string, listening: number[]): Promise<number[]> {
  const named = [...output.matchAll(namedPort)].map(([, afterHost, afterWord]) => Number(afterHost ?? afterWord));
  if (named.length > 0 || listening.length === 0) return listening.filter((port) => named.includes(port));
  const pattern = `(?i)(?:(?:localhost|127\\.0\\.0\\.1)[\\]:'", ]+|port\\w*\\W{1,4})(${listening.join('|')})\\b`;
  const skipped = [...dependencyFolders, ...repositoryFolders].map((name) => `--glob=!${name}`);
  const search = ['--no-ignore', '--max-filesize=200K', '--no-filename', '--only-matching', '--replace=$1'];
  const { output: inFiles } = await ripgrep(place.root, [...search, ...skipped, `--regexp=${pattern}`, '.']);
  const settings = Object.entries({ ...process.env, ...env }).filter(([name]) => /URL|URI|PORT|DSN|ADDR/i.test(name));
  const mentioned = new Set(`${inFiles} ${settings.flat().join(' ')}`.match(/\d+/g)?.map(Number));
  const inProject = listening.filter((port) => mentioned.has(port));
  return inProject.length > 0 ? inProject : listening.filter((port) => defaultPorts.includes(port));
}
