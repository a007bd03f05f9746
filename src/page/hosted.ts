import { App, applyDocumentTheme, type McpUiHostContext } from '@modelcontextprotocol/ext-apps';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { name, version } from '../../package.json';
import { attempt } from '../refusal.ts';
import { type Connection, read, type Show } from './connection.ts';

const textOf = ({ content }: CallToolResult) =>
  content.map((block) => (block.type === 'text' ? block.text : '')).join('');

/** Read from the text, since Claude Desktop leaves `structuredContent` out of the result that it shows the page. */
function runIn(result: CallToolResult): string | undefined {
  const run = attempt(() => JSON.parse(textOf(result)).run);
  return typeof run === 'string' ? run : undefined;
}

function applyContext({ theme }: McpUiHostContext = {}): void {
  if (theme) applyDocumentTheme(theme);
}

/** The page as an MCP App. It shows the run of the tool call that it belongs to. */
export async function connectToHost(show: Show, notify: (text: string) => void): Promise<void> {
  const app = new App({ name, version });
  let isSettled = false;
  let shown: { run?: string } | undefined;
  const display = (run?: string) => {
    shown = { run };
    show(connection, run);
  };
  async function call(tool: string, args: object) {
    const result = await app.callServerTool({ name: tool, arguments: { ...args } });
    if (result.isError) throw new Error(textOf(result));
    return result;
  }
  const connection: Connection = {
    ask: async (request) => textOf(await call('run_view', request)),
    async act(action) {
      const issued = connection.mayDecide ? await call('run_view', { part: 'secret' }) : undefined;
      return call('run_view_decide', { ...action, secret: issued?._meta?.['gatechart/secret'] });
    },
    mayDecide: false,
    silence: 'gatechart is not answering. Check that it is still enabled in this client.',
    isEmbedded: true,
    async nudge(run) {
      if (!app.getHostCapabilities()?.message) return false;
      const text = `I dealt with gatechart run ${run} in the run view. Call status {run: "${run}", wait: 40} and carry on.`;
      const sent = app.sendMessage({ role: 'user', content: [{ type: 'text', text }] });
      return sent.then(({ isError }) => !isError).catch(() => false);
    },
    open(run) {
      isSettled = true;
      display(run);
    },
  };

  /** Under the api driver the result takes a while, and until then only the task says which run this is. */
  async function lookForRun(task: string) {
    const { runs } = await read(connection, { part: 'runs', query: task.slice(0, 500) });
    const found = runs.find(({ status }) => status === 'running');
    if (isSettled) return;
    if (found) display(found.run);
    else setTimeout(() => lookForRun(task).catch(() => {}), 1000);
  }

  app.ontoolinput = ({ arguments: args }) => {
    if (typeof args?.run === 'string') connection.open(args.run);
    else if (typeof args?.task === 'string') lookForRun(args.task).catch(() => {});
  };
  app.ontoolresult = (result) => {
    const run = runIn(result);
    if (run) return connection.open(run);
    if (isSettled) return;
    if (result.isError) notify(textOf(result));
    else connection.open(undefined);
    isSettled = true;
  };
  app.ontoolcancelled = () => connection.open(undefined);
  app.onhostcontextchanged = applyContext;
  app.onteardown = () => {
    isSettled = true;
    shown = undefined;
    notify('The run view was closed.');
    return {};
  };
  notify('Starting…');
  await app.connect();
  applyContext(app.getHostContext());
  // If this fails, so does the page's next call, which says why.
  const permissions = await call('run_view', { part: 'permissions' }).then(textOf, () => '{}');
  connection.mayDecide = JSON.parse(permissions).may_decide === true;
  if (shown) display(shown.run);
}
