import { memoized } from '../../collections.ts';
import { platform } from '../../platform.ts';
import { messageOf } from '../../refusal.ts';
import { inBubblewrap } from './bubblewrap.ts';
import { childEnvironment, programIn } from './environment.ts';
import { type Attempts, noNetwork } from './network.ts';
import type { Policy } from './policy.ts';
import { inSeatbelt } from './seatbelt.ts';
import type { Ending, Launch } from './supervisor.ts';

/** Runs a program in the system's own sandbox: bubblewrap on Linux, Seatbelt on macOS. */
export function runConfined(launch: Launch, policy: Policy): Promise<Ending & { attempts?: Attempts }> {
  return platform().sandbox === 'bubblewrap' ? inBubblewrap(launch, policy) : inSeatbelt(launch, policy);
}

/** Why no sandbox can start here, with the remedy. Found out once, by starting one. */
export const sandboxProblem = memoized(diagnose);

/** Whether the sandbox can show a copy of the project at the project's own path. */
export async function canMount(): Promise<boolean> {
  return platform().sandbox === 'bubblewrap' && (await sandboxProblem()) === undefined;
}

async function diagnose(): Promise<string | undefined> {
  if (!platform().sandbox) {
    return 'The sandbox needs macOS or Linux. On Windows, run gatechart inside WSL 2.';
  }
  const env = await childEnvironment();
  if (platform().sandbox === 'bubblewrap' && !programIn(env, 'bwrap')) {
    return 'The sandbox needs bubblewrap. Install it (`apt install bubblewrap`, `dnf install bubblewrap`) and restart gatechart.';
  }
  const { exitCode, output } = await runConfined(
    { argv: ['true'], cwd: '/', env, timeoutMs: 30_000 },
    { network: noNetwork, rules: [] },
  ).catch((error) => ({ exitCode: null, output: messageOf(error) }));
  if (exitCode === 0) return undefined;
  const remedy =
    platform().sandbox === 'bubblewrap'
      ? 'Allow unprivileged user namespaces (on Ubuntu 24.04 and later, `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in a container, its security options)'
      : 'Start gatechart outside any other sandbox';
  return `The sandbox cannot start: ${output.trim() || 'it gave no reason'}. ${remedy} and restart gatechart.`;
}
