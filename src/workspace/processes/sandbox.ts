import { memoized } from '../../collections.ts';
import { platform } from '../../platform.ts';
import { messageOf } from '../../refusal.ts';
import { inBubblewrap } from './bubblewrap.ts';
import { childEnvironment, programIn } from './environment.ts';
import { type Attempts, type Network, noNetwork } from './network.ts';
import type { Policy } from './policy.ts';
import { linuxRemedy } from './remedies.ts';
import { inSeatbelt } from './seatbelt.ts';
import type { Ending, Launch } from './supervisor.ts';

/** The ways in which a sandbox can be connected. A system may allow one and forbid another, so each is tried by itself. */
const modes = {
  offline: noNetwork,
  internet: { ...noNetwork, internet: true },
  shared: { ...noNetwork, all: true },
} satisfies Record<string, Network>;
export type Mode = keyof typeof modes;

/** The mode that a command with this grant cannot do without. */
export const modeFor = ({ all }: Network = noNetwork): Mode => (all ? 'shared' : 'offline');

const start = (launch: Launch, policy: Policy): Promise<Ending & { attempts?: Attempts }> =>
  platform().sandbox === 'bubblewrap' ? inBubblewrap(launch, policy) : inSeatbelt(launch, policy);

/** Runs a program in the system's own sandbox: bubblewrap on Linux, Seatbelt on macOS. */
export async function runConfined(launch: Launch, policy: Policy) {
  const { network } = policy;
  // A check that then fails for want of the internet leads to the question whether it may have the whole network.
  const internet = network.internet && !network.all && !(await sandboxProblem('internet'));
  return start(launch, { ...policy, network: { ...network, internet } });
}

const diagnosis = memoized(diagnose);

/** Why the sandbox cannot start in this mode, with the remedy. Found out once, by starting it. */
export const sandboxProblem = (mode: Mode = 'offline') => diagnosis(mode);

/** Whether the sandbox can show a copy of the project at the project's own path. */
export async function canMount(network?: Network): Promise<boolean> {
  return platform().sandbox === 'bubblewrap' && (await sandboxProblem(modeFor(network))) === undefined;
}

const packages: Record<string, string> = { bwrap: 'bubblewrap', unshare: 'util-linux', ip: 'iproute2' };

async function diagnose(mode: Mode): Promise<string | undefined> {
  const { sandbox } = platform();
  if (!sandbox) return 'The sandbox needs macOS or Linux. On Windows, run gatechart inside WSL 2.';
  const env = await childEnvironment();
  const programs = ['bwrap', ...(mode === 'internet' ? ['slirp4netns', 'unshare', 'ip'] : [])];
  const missing = programs.filter((name) => !programIn(env, name)).map((name) => packages[name] ?? name);
  if (sandbox === 'bubblewrap' && missing.length > 0) {
    return `The sandbox needs ${missing.join(' and ')}. Run \`sudo apt install ${missing.join(' ')}\`, or your system's equivalent, and restart gatechart.`;
  }
  const { exitCode, output } = await start(
    { argv: ['/bin/sh', '-c', ':'], cwd: '/', env, timeoutMs: 30_000 },
    { network: modes[mode], rules: [] },
  ).catch((error) => ({ exitCode: null, output: messageOf(error) }));
  if (exitCode === 0) return undefined;
  const remedy =
    sandbox === 'bubblewrap'
      ? linuxRemedy(output, programIn(env, 'bwrap') ?? 'bwrap')
      : 'Seatbelt cannot be nested, so start gatechart outside any other sandbox';
  const complaint = output.trim().replace(/\.$/, '') || 'it gave no reason';
  return `The sandbox cannot start: ${complaint}. ${remedy}. Then restart gatechart.`;
}
