import assert from 'node:assert/strict';
import { test } from 'node:test';
import { split } from '../src/bill.js';

test('an even bill splits evenly', () => {
  assert.deepEqual(split(900, 3), [300, 300, 300]);
});

test('no cent goes missing', () => {
  const total = split(1001, 3).reduce((sum, share) => sum + share);
  assert.equal(total, 1001);
});

test('nobody pays over a cent more than anyone else', () => {
  const shares = split(1001, 3);
  assert.ok(Math.max(...shares) - Math.min(...shares) <= 1, `uneven shares: ${shares}`);
});
