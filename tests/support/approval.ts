import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { connect, shop } from './server.ts';

/** A client's run that waits for approval of a command, which writes a file after a moment. */
export async function awaitingApproval(comment = '') {
  const cwd = shop();
  const server = await connect(cwd);
  const run = await server.start('orchestrate', { tier: 'trivial' });
  const command = `node -e "setTimeout(() => fs.writeFileSync('ran.txt', ''), 300)"${comment}`;
  await run.call('implementation', 'run_command', { command, unsandboxed: true });
  const { question } = await run.status();
  return { at: { cwd, home: server.home }, server, run, question, hasRun: () => existsSync(join(cwd, 'ran.txt')) };
}
