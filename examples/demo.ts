// Starts the real server on a copy of examples/shop and drives it with a scripted client: no model is involved.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const scratch = mkdtempSync(join(tmpdir(), 'gatechart-demo-'));
const project = join(scratch, 'shop');
cpSync('examples/shop', project, { recursive: true });

const client = new Client({ name: 'scripted demo client', version: '1' });
await client.connect(
  new StdioClientTransport({
    command: process.execPath,
    args: ['dist/cli.js', 'serve', '--project', project],
    env: { GATECHART_HOME: join(scratch, 'store') },
  }),
);

async function call(intent: string, name: string, args: Record<string, unknown>) {
  console.log(`\nscripted client: ${intent} (${name})`);
  const { content, structuredContent: view } = await client.callTool({ name, arguments: args });
  const text = view?.active[0]?.brief ?? view?.status ?? content[0].text;
  console.log(text.replace(/^/gm, '  │ '));
  return view;
}

try {
  const task = 'Cents go missing when a bill is split.';
  const { run } = await call('report a bug', 'orchestrate', { task, tier: 'trivial' });
  const where = { run, phase_id: 'implementation' };
  const edit = (old_text: string, new_text: string) => ({
    ...where,
    path: 'src/bill.js',
    old_text,
    new_text,
    phase_status: 'completed',
  });

  await call('read the code', 'read_files', { ...where, paths: ['src/bill.js'] });
  await call(
    'claim to be done, with a wrong fix',
    'edit_file',
    edit('() => share', '(_, i) => share + (i === 0 ? cents % people : 0)'),
  );
  await call('make the right fix', 'edit_file', edit('i === 0 ? cents % people : 0', 'i < cents % people ? 1 : 0'));
  const { status, iteration } = await call('ask how it ended', 'status', { run });
  process.exitCode = status === 'verified' && iteration === 2 ? 0 : 1;
} finally {
  await client.close();
  rmSync(scratch, { recursive: true, force: true });
}
