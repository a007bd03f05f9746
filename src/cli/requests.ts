import { text } from 'node:stream/consumers';
import { type Answer, callOnce, listOnce, readOnce } from '../mcp/terminal-client.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { printable } from '../visible.ts';
import { type ServerOptions, serverArguments, settingsFrom } from './settings.ts';

function print({ text, isError }: Answer): void {
  console.log(process.stdout.isTTY ? printable(text) : text);
  if (isError) process.exitCode = 1;
}

/** The server's stderr is discarded, so bad settings are refused here first. */
function checked(options: ServerOptions): string[] {
  settingsFrom(options);
  return serverArguments(options);
}

function parseObject(json: string): Record<string, unknown> {
  try {
    const value = JSON.parse(json);
    if (value?.constructor === Object) return value;
  } catch (error) {
    throw new Refusal(
      `The arguments are not valid JSON: ${messageOf(error)}. Pass - to read them from stdin, which avoids shell quoting.`,
    );
  }
  throw new Refusal('The arguments must be a JSON object, such as {"task": "…"}.');
}

export async function call(tool: string | undefined, json: string | undefined, options: ServerOptions): Promise<void> {
  if (tool === undefined) return print(await listOnce(checked(options)));
  const args = parseObject(json === '-' ? await text(process.stdin) : (json ?? '{}'));
  print(await callOnce(checked(options), tool, args));
}

export async function read(uri: string, options: ServerOptions): Promise<void> {
  print(await readOnce(checked(options), uri));
}
