import { servePage } from '../mcp/app-server.ts';
import { isTerminal } from './asking.ts';
import { hostForReading } from './hosts.ts';
import { type ServerOptions, variable } from './settings.ts';

export async function ui(run: string | undefined, options: ServerOptions & { port: number }): Promise<void> {
  const { address, mayApprove } = await servePage(hostForReading(options, run), {
    port: options.port,
    token: variable('GATECHART_TOKEN'),
    isAttended: isTerminal(process.stdout),
  });
  console.log(run ? `${address}&run=${run}` : address);
  const limit = ' It cannot approve commands: that takes an interactive terminal, and no GATECHART_TOKEN.';
  console.error(`Open that address to see the run view. Ctrl-C stops it.${mayApprove ? '' : limit}`);
}
