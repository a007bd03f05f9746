import { extname } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import type { ToolContext, ToolResult } from '../tools/tool.ts';
import type { FileWrite } from '../workspace/files/edits.ts';
import { lineAt } from '../workspace/files/lines.ts';
import { fire } from './fire.ts';
import { toolPayload } from './pre-tool-use.ts';

/** Damage that shows in a written file itself, and that no check may be looking for. */
function damageIn({ path, content }: FileWrite): string[] {
  if (content === null) return [];
  const text = new TextDecoder().decode(content);
  if (/^<{7} /m.test(text) && /^>{7} /m.test(text)) return [`${path} contains merge conflict markers.`];
  if (extname(path) !== '.json') return [];
  const errors: ParseError[] = [];
  parse(text, errors, { allowTrailingComma: true });
  return errors.slice(0, 1).map(({ error, offset }) => {
    const line = lineAt(text, offset);
    return `${path} is not valid JSON: ${printParseErrorCode(error)} at line ${line}.`;
  });
}

/** PostToolUse: looks at what a call did. The call stands; an objection keeps it from completing its phase. */
export async function postToolUse(
  context: ToolContext,
  tool: string,
  input: Record<string, unknown>,
  result: ToolResult,
) {
  // A command that awaits approval has done nothing yet.
  if (result.question?.type === 'approval') return { said: [], objected: false };
  const writes = result.writes ?? [];
  const said = writes.flatMap(damageIn);
  let objected = false;
  for (const path of writes.length > 0 ? writes.map((write) => write.path) : [input.path]) {
    const payload = {
      ...toolPayload(context, tool, input, path),
      tool_response: { text: result.text, success: !result.failed },
    };
    const call = {
      event: 'PostToolUse',
      subject: tool,
      payload,
      mayWrite: writes.length > 0 ? writes.map((write) => write.path) : undefined,
    } as const;
    const verdict = await fire(context.open, call, context.signal);
    if (!verdict) break;
    objected ||= verdict.objection !== undefined;
    said.push(...verdict.context, ...verdict.failures, ...(verdict.objection ? [verdict.objection] : []));
  }
  return { said, objected };
}
