import { readFileSync } from 'node:fs';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { shipped } from '../installation.ts';

// How the run view is declared as an MCP App. What its tools do is in page-calls.ts, which loads only when needed.

export const appUri = 'ui://gatechart/run-view';
const mimeType = 'text/html;profile=mcp-app';

/** The `_meta` of a tool whose result a client should show in the run view. Older hosts read the flat key. */
export const shownInApp = { ui: { resourceUri: appUri }, 'ui/resourceUri': appUri };

const pageOnly = {
  description: 'For the run view page only.',
  inputSchema: { type: 'object' },
  _meta: { ui: { visibility: ['app'] } },
};
export const readingTool = { name: 'run_view', ...pageOnly, annotations: { readOnlyHint: true } };
/** Listed only for a client that declares MCP Apps. Any other would offer it to its model. */
export const decidingTool = { name: 'run_view_decide', ...pageOnly };

export function declaresApps(server: Server): boolean {
  const apps = server.getClientCapabilities()?.extensions?.['io.modelcontextprotocol/ui'] ?? {};
  return 'mimeTypes' in apps && Array.isArray(apps.mimeTypes) && apps.mimeTypes.includes(mimeType);
}

export const pageHtml = () => readFileSync(shipped('dist/run-view.html'), 'utf8');

/** The same for every client, and with no secret in it: many clients let their model read resources. */
export const appResource = () => ({ uri: appUri, mimeType, text: pageHtml(), _meta: { ui: { prefersBorder: true } } });
