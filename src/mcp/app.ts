import { readFileSync } from 'node:fs';
import { shipped } from '../installation.ts';

// The run view as an MCP App. The server cannot tell the page's calls from a model's, so the page gets nothing that a
// model may not have: this one tool only reads, and the page acts through resume, cancel and undo. It cannot approve.

export const appUri = 'ui://gatechart/run-view';

/** The `_meta` of a tool whose result a client should show in the run view. */
export const shownInApp = { ui: { resourceUri: appUri } };

export const appTool = {
  name: 'run_view',
  description: 'For the run view page only.',
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: true },
  _meta: { ui: { visibility: ['app'] } },
};

export const pageHtml = () => readFileSync(shipped('dist/run-view.html'), 'utf8');

export function appResource() {
  return {
    uri: appUri,
    mimeType: 'text/html;profile=mcp-app',
    text: pageHtml(),
    _meta: { ui: { prefersBorder: true } },
  };
}
