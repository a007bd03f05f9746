import { createHash, randomBytes } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Host } from '../service/index.ts';
import { actForPage, readForPage } from '../service/index.ts';
import { entryAt } from '../workspace/files/lookup.ts';
import { removeOlder } from '../workspace/files/owners.ts';
import { readingTool } from './app.ts';

// The run view's own calls, and how a decision is known to come from the page and not from a model.
//
// A host that declares MCP Apps keeps page-only tools from its model, and never shows it a result's `_meta`. So the page
// asks a page-only tool for a secret, which comes in `_meta`, and sends it back with the decision: either promise alone
// keeps the model out. A secret works once, since hosts log their traffic. Its hash is kept in the store, since Claude
// Desktop may send the two calls to different copies of the server.

/** Long enough for a host to ask its user whether the page may make the call. */
const secretLifeMs = 5 * 60_000;

const secretsFolder = ({ settings }: Host) => join(settings.home, 'page-secrets');
const fileOf = (host: Host, secret: string) =>
  join(secretsFolder(host), createHash('sha256').update(secret).digest('hex'));
const isFresh = (file: string) => Date.now() - (entryAt(file)?.mtimeMs ?? 0) < secretLifeMs;

function issueSecret(host: Host): string {
  const folder = secretsFolder(host);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  removeOlder(folder, secretLifeMs);
  const secret = randomBytes(32).toString('base64url');
  writeFileSync(fileOf(host, secret), '');
  return secret;
}

function spendSecret(host: Host, secret: unknown): boolean {
  const file = typeof secret === 'string' && fileOf(host, secret);
  if (!file || !isFresh(file)) return false;
  rmSync(file);
  return true;
}

const onlyTheUser =
  'Only the user can decide this: in the run view, or with `gatechart approve`, `accept` or `prune` in a terminal.';

/** Answers one of the MCP App's two tools. `isTrusted`: the client declared MCP Apps. */
export async function answerApp(host: Host, isTrusted: boolean, tool: string, args: Record<string, unknown> = {}) {
  if (tool === readingTool.name) {
    if (args.part === 'permissions') return { data: { may_decide: isTrusted } };
    if (args.part === 'secret' && isTrusted) return { data: {}, _meta: { 'gatechart/secret': issueSecret(host) } };
    return { data: await readForPage(host, args) };
  }
  const { secret, ...action } = args;
  const isPerson = isTrusted && spendSecret(host, secret);
  return { data: await actForPage(host, action, isPerson ? undefined : onlyTheUser) };
}
