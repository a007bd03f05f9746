import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';

const pageSize = 100;

/** One page of a list result. A cursor names its page's first item, so runs that start meanwhile shift nothing. */
export function page(field: string, all: { name: string }[], cursor: string | undefined) {
  const start = cursor === undefined ? 0 : all.findIndex(({ name }) => name === cursor);
  if (start < 0) throw new McpError(ErrorCode.InvalidParams, 'That cursor is not valid. List from the start.');
  return { [field]: all.slice(start, start + pageSize), nextCursor: all[start + pageSize]?.name };
}
