import { createHash } from 'node:crypto';
import { blocksOf } from './script.ts';

const shortestCached = 512;
const lookBackBlocks = 20;

export const tokensOf = (value: unknown) => Math.ceil(JSON.stringify(value).length / 4);

/** The prompt in the order the model reads it, with each block's running fingerprint and token count. */
export function prefixesOf(body) {
  const blocks = [
    ...(body.tools ?? []).map((block) => ({ block, role: 'tools' })),
    ...blocksOf(body.system).map((block) => ({ block, role: 'system' })),
    ...body.messages.flatMap(({ role, content }, message) =>
      blocksOf(content).map((block) => ({ block, role, message })),
    ),
  ];
  const hash = createHash('sha256');
  let tokens = 0;
  return blocks.map(({ block: { cache_control, ...block }, role, message }) => {
    const before = hash.copy().digest('base64');
    hash.update(JSON.stringify([role, block]));
    tokens += tokensOf(block);
    return { block, message, marked: Boolean(cache_control), before, through: hash.copy().digest('base64'), tokens };
  });
}

export const tokensIn = (body): number => prefixesOf(body).at(-1)?.tokens ?? 0;

/** Bills input as the API does: entries are written at marks, per model, and found by looking back from a mark. */
export function promptCache() {
  const cached = new Set<string>();
  return (body) => {
    const prefixes = prefixesOf(body);
    const entry = (prefix) => `${body.model} ${prefix.through}`;
    const marks = prefixes.filter(
      (prefix) =>
        (prefix.marked || (body.cache_control && prefix === prefixes.at(-1))) && prefix.tokens >= shortestCached,
    );
    const reachable = marks.flatMap((mark) => prefixes.slice(0, prefixes.indexOf(mark) + 1).slice(-lookBackBlocks));
    const read = Math.max(0, ...reachable.filter((prefix) => cached.has(entry(prefix))).map(({ tokens }) => tokens));
    const covered = marks.at(-1)?.tokens ?? 0;
    for (const mark of marks) cached.add(entry(mark));
    return {
      input_tokens: (prefixes.at(-1)?.tokens ?? 0) - covered,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: covered - read,
    };
  };
}
