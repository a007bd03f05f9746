import { App, applyDocumentTheme, type McpUiHostContext } from '@modelcontextprotocol/ext-apps';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { name, version } from '../../package.json';
import { type Connection, read, type Show } from './connection.ts';

const textOf = ({ content }: CallToolResult) =>
  content.map((block) => (block.type === 'text' ? block.text : '')).join('');

function applyContext({ theme }: McpUiHostContext = {}): void {
  if (theme) applyDocumentTheme(theme);
}

/** The page as an MCP App. It shows the run of the tool call that it belongs to. */
export async function connectToHost(show: Show, notify: (text: string) => void): Promise<void> {
  const app = new App({ name, version });
  let isSettled = false;
  const connection: Connection = {
    async call(tool, args) {
      const result = await app.callServerTool({ name: tool, arguments: { ...args } });
      if (result.isError) throw new Error(textOf(result));
      return textOf(result);
    },
    mayApprove: false,
    isEmbedded: true,
    async nudge(run) {
      if (!app.getHostCapabilities()?.message) return false;
      const text = `I dealt with gatechart run ${run} in the run view. Call status {run: "${run}", wait: 40} and carry on.`;
      const sent = app.sendMessage({ role: 'user', content: [{ type: 'text', text }] });
      return sent.then(({ isError }) => !isError).catch(() => false);
    },
    open(run) {
      isSettled = true;
      show(connection, run);
    },
  };

  /** Under the api driver the result takes a while, and until then only the task says which run this is. */
  async function lookForRun(task: string) {
    const { runs } = await read(connection, { part: 'runs' });
    const found = runs.find((run) => run.status === 'running' && task.trim().startsWith(run.task));
    if (isSettled) return;
    if (found) show(connection, found.run);
    else setTimeout(() => lookForRun(task).catch(() => {}), 1000);
  }

  app.ontoolinput = ({ arguments: args }) => {
    if (typeof args?.run === 'string') connection.open(args.run);
    else if (typeof args?.task === 'string') lookForRun(args.task).catch(() => {});
  };
  app.ontoolresult = (result) => {
    const run = result.structuredContent?.run;
    if (typeof run === 'string') return connection.open(run);
    if (isSettled) return;
    if (result.isError) notify(textOf(result));
    else connection.open(undefined);
    isSettled = true;
  };
  app.ontoolcancelled = () => connection.open(undefined);
  app.onhostcontextchanged = applyContext;
  app.onteardown = () => {
    isSettled = true;
    notify('The run view was closed.');
    return {};
  };
  notify('Starting…');
  await app.connect();
  applyContext(app.getHostContext());
}
