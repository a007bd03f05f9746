import { randomBytes } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { listeningServices, mayReach, type Service } from './network.ts';
import { inOrder, type Policy, type Rule, temporaryVariables } from './policy.ts';
import { type Ending, type Launch, supervise } from './supervisor.ts';

// The macOS sandbox. There is no private loopback, so it denies the ports and sockets that were already listening.

export async function inSeatbelt(launch: Launch, policy: Policy): Promise<Ending> {
  const temporaryFolder = join(realpathSync(tmpdir()), `gc-${randomBytes(4).toString('hex')}`);
  const variables = [
    ...temporaryVariables(temporaryFolder, launch.env),
    ...(policy.privateCache ? [`XDG_CACHE_HOME=${temporaryFolder}/cache`] : []),
    // Seatbelt does not take the IPv6 form of 127.0.0.1, which Java prefers, for localhost.
    `JAVA_TOOL_OPTIONS=${launch.env.JAVA_TOOL_OPTIONS ?? ''} -Djava.net.preferIPv4Stack=true`,
  ];
  const profile = seatbeltProfile(policy, await listeningServices());
  const argv = ['/usr/bin/sandbox-exec', '-p', profile, '/usr/bin/env', ...variables, ...launch.argv];
  return supervise({ ...launch, argv, temporaryFolder });
}

const quoted = (path: string) => `"${path.replace(/["\\]/g, '\\$&')}"`;

/** `mktemp` and Java use these whatever TMPDIR says. */
const sharedTemporaries = ['/dev', '/private/tmp', '/private/var/folders'];

/** In a profile, the last rule that matches decides. */
export function seatbeltProfile({ rules, network }: Policy, listening: Service[]): string {
  const closed = listening.filter((service) => !mayReach(network, service));
  const address = (service: Service) =>
    typeof service === 'number'
      ? `(remote ip "localhost:${service}")`
      : `(remote unix-socket (path-literal ${quoted(service)}))`;
  const resolver = '/private/var/run/mDNSResponder';
  const hasInternet = network.all || network.internet;
  return [
    '(version 1)',
    '(allow default)',
    // Each of these would have another process do the work, unconfined.
    '(deny appleevent-send lsopen job-creation)',
    '(deny signal)',
    '(allow signal (target same-sandbox))',
    '(deny file-write*)',
    ...sharedTemporaries.map((path) => `(allow file-write* (subpath ${quoted(path)}))`),
    ...inOrder(rules).flatMap(statementsFor),
    '(allow file-read-metadata (vnode-type DIRECTORY))',
    ...(hasInternet ? [] : ['(deny network-outbound (remote ip "*:*"))']),
    '(allow network-outbound (remote ip "localhost:*"))',
    ...closed.map((service) => `(deny network-outbound ${address(service)})`),
    `(${hasInternet ? 'allow' : 'deny'} network-outbound ${address(resolver)})`,
  ].join('\n');
}

function statementsFor({ path, access, pinned }: Rule): string[] {
  const below = `(subpath ${quoted(path)})`;
  if (pinned) return [`(deny file-write-unlink (literal ${quoted(path)}))`];
  if (access === 'hide') return [`(deny file-read* file-write* ${below})`];
  return [`(allow file-read* ${below})`, `(${access === 'write' ? 'allow' : 'deny'} file-write* ${below})`];
}
