import { basename } from 'node:path';
import { dependencyFolders, repositoryFolders } from '../files/generated.ts';
import { ripgrep } from '../search/ripgrep.ts';
import type { Command, Exit } from './commands.ts';
import {
  beyond,
  isControlSocket,
  listeningServices,
  type Network,
  noNetwork,
  ownAddresses,
  type Service,
} from './network.ts';
import { sandboxProblem } from './sandbox.ts';

// Works out what a check that failed in the sandbox was trying to reach, without ever letting it try.

export const lookupFailed =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|network is unreachable|(not|unable to|failed to) resolve (host|'|")|name resolution|name or service not known|nodename nor servname|UnknownHost|no such host|dial tcp: lookup|dns error|ERR_(NAME_NOT_RESOLVED|INTERNET_DISCONNECTED)/i;
const connectionFailed = /ECONN|connect|fetch failed|failed to fetch|socket|unreachable|unavailable|URLError|dial tcp/i;
const namedPort = /(?:localhost|127\.0\.0\.1|::1\]?|0\.0\.0\.0)[:/](\d{2,5})\b|\bport[ =:]+(\d{2,5})\b/gi;

/** The ports that drivers use when a project names none, and how such a driver shows in a failure. */
const defaultPorts: [number, RegExp][] = [
  [5432, /postgres|psycopg|asyncpg|\bpg\b/i],
  [3306, /mysql|mariadb/i],
  [6379, /redis|valkey/i],
  [27017, /mongo/i],
  [11211, /memcache/i],
  [9200, /elastic|opensearch/i],
  [5672, /amqp|rabbit|pika/i],
  [9092, /kafka/i],
  [1433, /mssql|sqlserver/i],
];

/**
 * What the command would have to be granted, beyond what it had. Undefined if it did not fail for want of a network.
 * Many tools try the internet and carry on without it, so only `failures`, the text of what failed, can show that need.
 */
export async function networkNeeded(command: Command, exit: Exit, failures: string): Promise<Network | undefined> {
  const { network = noNetwork } = command;
  // Any child process's failure has a `Socket` among its stack frames.
  const output = exit.output.slice(-1_000_000).replace(/^\s+at .*:\d+\)?$/gm, '');
  if (!exit.confined || network.all) return undefined;
  if (exit.exitCode === 0) return exit.attempts?.local ? databaseSkipped(command) : undefined;
  if (!connectionFailed.test(output) && !lookupFailed.test(output)) return undefined;
  // Seatbelt counts nothing, but its refusals have a code of their own.
  const { local, outside } = exit.attempts ?? { local: /EPERM|not permitted/i.test(output), outside: false };

  const listening = await reachable();
  const sockets = listening.filter(
    (path) => typeof path === 'string' && new RegExp(`/${socketName(path)}`).test(output),
  );
  const named = [...output.matchAll(namedPort)].map(([, afterHost, afterWord]) => Number(afterHost ?? afterWord));
  const usual = defaultPorts.flatMap(([port, driver]) => (driver.test(output) ? port : []));
  const among = (ports: number[]) => listening.filter((service) => local && ports.includes(Number(service)));
  let services = [...sockets, ...among(named)];
  // The failure may not say where it was trying to go.
  if (services.length === 0 && named.length === 0 && !lookupFailed.test(output)) {
    const candidates = listening.filter((service) => local === (typeof service === 'number'));
    const inProject = await namedByProject(command, candidates);
    services = inProject.length > 0 ? inProject : among(usual);
  }
  const internet = lookupFailed.test(failures)
    ? (exit.attempts?.outside ?? true)
    : outside && services.length === 0 && connectionFailed.test(failures);

  const isOwnAddress = ownAddresses().some(({ address }) => output.includes(`${address}:`));
  const all = internet && (isOwnAddress || (await sandboxProblem('internet')) !== undefined);
  return beyond({ services, internet, all }, all ? noNetwork : network);
}

/** A pattern for as much of a socket's path as tells it from others: `mysql.sock`, but `app/sock`. */
const socketName = (path: string) =>
  `${(/[^/]*\/sock(et)?$/.exec(path)?.[0] ?? basename(path)).replace(/[^\w/-]/g, '\\W')}\\b`;

const reachable = async () => (await listeningServices()).filter((service) => !isControlSocket(service));

/** Suites skip their tests when they find no database, and then show less than they do for the user. */
async function databaseSkipped(command: Command): Promise<Network | undefined> {
  const databases = (await reachable()).filter((service) => defaultPorts.some(([port]) => port === service));
  return beyond({ ...noNetwork, services: await namedByProject(command, databases) }, command.network ?? noNetwork);
}

/** Those of the services that the project's files or variables name. */
async function namedByProject({ place, env = {} }: Command, services: Service[]): Promise<Service[]> {
  if (services.length === 0) return [];
  const patternFor = (service: Service) =>
    typeof service === 'number'
      ? `((localhost|127\\.0\\.0\\.1)[\\]:'", ]+|port\\w*\\W{1,4})${service}\\b`
      : `(^|\\W)${socketName(service)}`;
  const skipped = [...dependencyFolders, ...repositoryFolders].map((name) => `--glob=!${name}`);
  const search = [
    '--no-ignore',
    '--ignore-case',
    '--max-filesize=200K',
    '--no-filename',
    '--only-matching',
    ...skipped,
  ];
  const distinct = services.filter((service) => typeof service === 'number' || /sock|\.s\./.test(basename(service)));
  if (distinct.length === 0) return [];
  const { output } = await ripgrep(place.root, [
    ...search,
    ...distinct.map((each) => `--regexp=${patternFor(each)}`),
    '.',
  ]);
  const settings = Object.entries({ ...process.env, ...env }).filter(([name]) => /URL|URI|PORT|DSN|ADDR/i.test(name));
  const text = [output, ...settings.map((setting) => setting.join('='))].join('\n');
  return distinct.filter((service) => new RegExp(patternFor(service), 'i').test(text));
}
