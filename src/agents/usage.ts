import type { Usage } from '../engine/run.ts';

export const defaultModels = { strategic: 'claude-opus-5-6', execution: 'claude-sonnet-5-6' };

/** Dollars per million tokens. `read` is input that comes from the cache. */
const prices = new Map([
  ['claude-opus-5-6', { input: 4, read: 0.2, output: 20 }],
  ['claude-opus-5-5', { input: 4, read: 0.2, output: 20 }],
  ['claude-sonnet-5-6', { input: 2, read: 0.2, output: 10 }],
  ['claude-sonnet-5-5', { input: 2, read: 0.2, output: 10 }],
  ['claude-haiku-4-5', { input: 1, read: 0.1, output: 5 }],
]);
/** The dearest model that Anthropic lists. Any other name counts against the cap at this price. */
const dearest = { input: 10, read: 1, output: 50 };
const cacheWriteRate = 1.25;
const dollarsPerSearch = 0.01;

type Counts = Omit<Usage, 'model' | 'turns' | 'dollars'>;

function dollarsFor(model: string | undefined, counts: Partial<Counts>): number {
  const { input_tokens = 0, cache_write_tokens = 0, cache_read_tokens = 0, output_tokens = 0, searches = 0 } = counts;
  const { input, read, output } = prices.get(model ?? '') ?? dearest;
  const fresh = input_tokens + cache_write_tokens * cacheWriteRate;
  return (fresh * input + cache_read_tokens * read + output_tokens * output) / 1e6 + searches * dollarsPerSearch;
}

/** One reply's usage, with its price where that is known. */
export function priceTurn(model: string, counts: Counts): Usage {
  return { model, turns: 1, ...counts, dollars: prices.has(model) ? dollarsFor(model, counts) : null };
}

/** The sum, under the latest model's name. Its price is unknown if any part's is. */
export function addUsage(total: Usage | undefined, turn: Usage): Usage {
  if (!total) return turn;
  return {
    model: turn.model,
    turns: total.turns + turn.turns,
    input_tokens: total.input_tokens + turn.input_tokens,
    output_tokens: total.output_tokens + turn.output_tokens,
    cache_read_tokens: total.cache_read_tokens + turn.cache_read_tokens,
    cache_write_tokens: total.cache_write_tokens + turn.cache_write_tokens,
    searches: total.searches + turn.searches,
    dollars: total.dollars === null || turn.dollars === null ? null : total.dollars + turn.dollars,
  };
}

/** A reply may be as long as the money allows, within these bounds. */
const replyTokens = { least: 4000, most: 64_000 };
export const fetchTokens = 20_000;
/** What one search and one fetch may add to a conversation. */
const webTokens = 10_000 + fetchTokens;

/** How many searches, and as many fetches, one request may make: five, or fewer if they could take a quarter of the cap. */
export function webUsesFor(model: string, maxCost: number): number {
  return Math.min(5, Math.floor(maxCost / 4 / dollarsFor(model, { cache_write_tokens: webTokens })));
}

/** The most that a request can cost, in dollars, with the shortest limit on its reply and with the longest. */
export interface Quote {
  model: string;
  least: number;
  most: number;
}

/** Assumes that nothing is cached, that a token is only two bytes, and that every search and fetch is used. */
export function quoteFor(model: string, requestBytes: number, webUses: number): Quote {
  const tokens = requestBytes / 2 + webUses * webTokens;
  // The API reads the conversation again after each search and each fetch.
  const input = { cache_write_tokens: tokens, cache_read_tokens: 2 * webUses * tokens, searches: webUses };
  const upTo = (output_tokens: number) => dollarsFor(model, { ...input, output_tokens });
  return { model, least: upTo(replyTokens.least), most: upTo(replyTokens.most) };
}

/** The `max_tokens` that keeps the quoted request within this many dollars. */
export function replyTokensWithin({ least, most }: Quote, dollars: number): number {
  return replyTokens.least + Math.floor(((dollars - least) / (most - least)) * (replyTokens.most - replyTokens.least));
}

/** What one request may spend, or why the run must pause. */
export type Grant = { dollars: number } | { paused: string };

/** `others`: what each other agent at work has reserved, if anything. Undefined if this request has to wait for theirs. */
export function grantFor(quote: Quote, spent: Usage[], others: number[], maxCost: number): Grant | undefined {
  const total = spent.reduce((sum, usage) => sum + (usage.dollars ?? dollarsFor(undefined, usage)), 0);
  const reserved = others.reduce((sum, dollars) => sum + dollars, 0);
  const left = maxCost - total - reserved;
  // An equal share lets parallel agents work at once, but it is better to wait than to cut an ordinary reply short.
  const ordinary = quote.least + (quote.most - quote.least) / 5;
  const wanted = Math.min(quote.most, Math.max(ordinary, (maxCost - total) / (others.length + 1)));
  if (reserved > 0 && left < ordinary) return undefined;
  if (left >= quote.least) return { dollars: Math.min(left, wanted) };

  const isUnpriced = !prices.has(quote.model) || spent.some(({ dollars }) => dollars === null);
  const assumed = ` A model of unknown price counts at $${dearest.input} and $${dearest.output} a million tokens in and out.`;
  return {
    paused: `The run has spent $${total.toFixed(2)}; its cap is $${maxCost}, and its next request could cost $${quote.least.toFixed(2)}.${isUnpriced ? assumed : ''} Restart the server with a higher --max-cost, then resume.`,
  };
}
