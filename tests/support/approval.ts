import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, shop } from './server.ts';

/** A client's run that waits for approval of a command, which writes a file after a moment. */
export async function awaitingApproval(comment = '', options = {}) {
  const cwd = shop();
  const server = await connect(cwd, options);
  const run = await server.start('orchestrate', { tier: 'trivial' });
  const command = `node -e "setTimeout(() => fs.writeFileSync('ran.txt', ''), 300)"${comment}`;
  await run.call('implementation', 'run_command', { command, unsandboxed: true });
  const { question } = await run.status();
  return { at: { cwd, home: server.home }, server, run, question, hasRun: () => existsSync(join(cwd, 'ran.txt')) };
}

/** The same run, but what it waits for is a permission for the project: an approval with no command. */
export async function awaitingPermission(options = {}) {
  const waiting = await awaitingApproval('', options);
  const file = join(waiting.at.home, 'runs', waiting.run.id, 'run.json');
  const document = JSON.parse(readFileSync(file, 'utf8'));
  const message = 'The tests need port 5432 on this machine.\nChecks in this project could then reach it.';
  Object.assign(document.data.run.question, { command: undefined, message });
  writeFileSync(file, JSON.stringify(document));
  return waiting;
}

/** How a client says that it shows MCP Apps. */
export const withApps = {
  capabilities: { extensions: { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } } },
};
