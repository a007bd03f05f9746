import { expect, test } from 'vitest';
import {
  addUsage,
  defaultModels,
  grantFor,
  priceTurn,
  quoteFor,
  replyTokensWithin,
  webUsesFor,
} from '../../src/agents/usage.ts';

const none = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0, searches: 0 };
const turn = (model: string, tokens: object) => priceTurn(model, { ...none, ...tokens });

test.each([
  ['input_tokens', 4, 2],
  ['output_tokens', 20, 10],
  ['cache_write_tokens', 5, 2.5],
  ['cache_read_tokens', 0.2, 0.2],
])('a million %s cost $%d on the strategic tier and $%d on the execution tier', (kind, strategic, execution) => {
  expect(turn(defaultModels.strategic, { [kind]: 1e6 }).dollars).toBeCloseTo(strategic);
  expect(turn(defaultModels.execution, { [kind]: 1e6 }).dollars).toBeCloseTo(execution);
});

test('turns add up, and one of unknown price makes the total unknown', () => {
  const one = turn(defaultModels.execution, {
    input_tokens: 1,
    output_tokens: 2,
    cache_read_tokens: 3,
    cache_write_tokens: 4,
    searches: 5,
  });
  const two = addUsage(addUsage(undefined, one), one);
  expect(two).toEqual({
    model: one.model,
    turns: 2,
    input_tokens: 2,
    output_tokens: 4,
    cache_read_tokens: 6,
    cache_write_tokens: 8,
    searches: 10,
    dollars: one.dollars * 2,
  });
  expect(addUsage(two, turn('my-model', {}))).toMatchObject({ model: 'my-model', turns: 3, dollars: null });
});

const quote = quoteFor(defaultModels.execution, 8000, 0);
const fiveDollars = turn(defaultModels.execution, { output_tokens: 500_000 });

test('the cap holds for all agents together', () => {
  expect(grantFor(quote, [fiveDollars], [], 10)).toEqual({ dollars: quote.most });
  expect(grantFor(quote, [fiveDollars, fiveDollars], [], 10).paused).toMatch(
    /spent \$10.00; its cap is \$10.*--max-cost/,
  );
  expect(grantFor(quote, [], [], 0)).toHaveProperty('paused');
});

test("near the cap a reply gets the tokens that are left, or waits for other agents' requests", () => {
  expect(replyTokensWithin(quote, quote.most)).toBe(64_000);
  // 4,000 tokens written to the cache cost one cent.
  expect(replyTokensWithin(quote, grantFor(quote, [fiveDollars], [], 5.210005).dollars)).toBe(20_000);
  expect(grantFor(quote, [fiveDollars], [4.9], 10)).toBeUndefined();
  expect(grantFor(quote, [fiveDollars], [0.5, 0, 0], 7).dollars).toBe(0.5);
});

test.each([{ input_tokens: 500_000 }, { output_tokens: 100_000 }, { cache_read_tokens: 5e6 }, { searches: 500 }])(
  'a model of unknown price counts as the dearest: %o is five dollars',
  (counts) => {
    const spent = [turn('my-model', counts), fiveDollars];
    expect(grantFor(quote, spent, [], 10).paused).toMatch(/spent \$10.00.*unknown price.*--max-cost/);
  },
);

test('a small cap allows fewer searches', () => {
  expect([10, 1, 0.5].map((cap) => webUsesFor(defaultModels.strategic, cap))).toEqual([5, 1, 0]);
});
