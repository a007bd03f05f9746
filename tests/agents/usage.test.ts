import { expect, test } from 'vitest';
import { addUsage, defaultModels, overBudget, priceTurn } from '../../src/agents/usage.ts';

const none = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
const turn = (model: string, tokens: object) => priceTurn(model, { ...none, ...tokens }, 0);

test.each([
  ['input_tokens', 4, 2],
  ['output_tokens', 20, 10],
  ['cache_write_tokens', 5, 2.5],
  ['cache_read_tokens', 0.4, 0.2],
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
  });
  const two = addUsage(addUsage(undefined, one), one);
  expect(two).toEqual({
    model: one.model,
    turns: 2,
    input_tokens: 2,
    output_tokens: 4,
    cache_read_tokens: 6,
    cache_write_tokens: 8,
    dollars: one.dollars * 2,
  });
  expect(addUsage(two, turn('my-model', {}))).toMatchObject({ model: 'my-model', turns: 3, dollars: null });
});

test('the cap holds for all agents together', () => {
  const fiveDollars = turn(defaultModels.execution, { output_tokens: 500_000 });
  expect(overBudget([fiveDollars], 10)).toBeUndefined();
  expect(overBudget([fiveDollars, fiveDollars], 10)).toMatch(/spent \$10.00; its cap is \$10.*--max-cost/);
  expect(overBudget([], 0)).toBeDefined();
});

test('where the price is unknown a token cap holds, on what the priced models left of the budget', () => {
  const million = turn('my-model', { input_tokens: 500_000, output_tokens: 100_000 });
  expect(overBudget([million], 10)).toBeUndefined();
  expect(overBudget([million, million], 10)).toMatch(/price of my-model is unknown.*token cap.*--max-cost/);
  expect(overBudget([million, turn(defaultModels.execution, { output_tokens: 500_000 })], 10)).toBeDefined();
});
