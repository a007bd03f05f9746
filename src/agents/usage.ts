import type { Usage } from '../engine/usage.ts';

export const defaultModels = { strategic: 'claude-opus-5-6', execution: 'claude-sonnet-5-6' };

/** Dollars per million tokens. */
const prices = new Map([
  ['claude-opus-5-6', { input: 4, output: 20 }],
  ['claude-opus-5-5', { input: 4, output: 20 }],
  ['claude-sonnet-5-6', { input: 2, output: 10 }],
  ['claude-sonnet-5-5', { input: 2, output: 10 }],
]);
const cacheWriteRate = 1.25;
/** Some models charge less, so a reported cost errs on the high side. */
const cacheReadRate = 0.1;
const dollarsPerSearch = 0.01;
/** What each dollar of the cap allows a model whose price is unknown: no more than the dearest known one gets. */
const tokensPerDollar = 200_000;
const outputRate = 5;

type Tokens = Omit<Usage, 'model' | 'turns' | 'dollars'>;

function billedInput(tokens: Tokens): number {
  return tokens.input_tokens + tokens.cache_write_tokens * cacheWriteRate + tokens.cache_read_tokens * cacheReadRate;
}

/** One reply's usage, with its price where that is known. */
export function priceTurn(model: string, tokens: Tokens, searches: number): Usage {
  const price = prices.get(model);
  const dollars = price
    ? (billedInput(tokens) * price.input + tokens.output_tokens * price.output) / 1e6 + searches * dollarsPerSearch
    : null;
  return { model, turns: 1, ...tokens, dollars };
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
    dollars: total.dollars === null || turn.dollars === null ? null : total.dollars + turn.dollars,
  };
}

/** Why a run may make no further request, with the remedy. Tokens of unknown price draw on the same cap. */
export function overBudget(spent: Usage[], maxCost: number): string | undefined {
  const unpriced = spent.filter((usage) => usage.dollars === null);
  const dollars = spent.reduce((sum, usage) => sum + (usage.dollars ?? 0), 0);
  const tokens = unpriced.reduce((sum, usage) => sum + billedInput(usage) + usage.output_tokens * outputRate, 0);
  if (dollars + tokens / tokensPerDollar < maxCost) return undefined;

  const remedy = 'Restart the server with a higher --max-cost, then resume.';
  if (unpriced.length === 0) return `The run has spent $${dollars.toFixed(2)}; its cap is $${maxCost}. ${remedy}`;
  const models = [...new Set(unpriced.map((usage) => usage.model))].join(' and ');
  const cap = `${tokensPerDollar.toLocaleString('en')} tokens for each dollar of the $${maxCost} spending cap`;
  return `The price of ${models} is unknown, and the run has reached its token cap: ${cap}. ${remedy}`;
}
