import { allOperations, jsonSchemaOf } from '../service/index.ts';
import { readingTool, shownInApp } from './app.ts';

/** Hints that equal the protocol's defaults are left out: the list is in every request that a client makes to its model. */
const annotations = {
  reads: { readOnlyHint: true },
  records: { destructiveHint: false },
  changes: { destructiveHint: true },
};

/** The reply to `tools/list`. The build stores it, so that the server can answer without loading anything. */
export function toolList() {
  const tools = allOperations().map(({ name, description, group, input, impact }) => ({
    name,
    description,
    inputSchema: jsonSchemaOf(input),
    annotations: annotations[impact],
    _meta: group === 'command' || name === 'resume' ? shownInApp : undefined,
  }));
  return [...tools, readingTool];
}
