import { expect, test } from 'vitest';
import { largeStore } from '../support/large-store.ts';
import { runCli } from '../support/terminal.ts';

const offer = expect.stringContaining('gatechart prune --days 7');

test("a large store's old runs are offered in status, doctor and a new run's notes, until they are pruned", async () => {
  const { at, server, old } = await largeStore();
  expect((await server.call('status')).prune_offer).toEqual(offer);
  expect((await server.start('ask')).first.notes).toEqual([offer]);
  const doctor = await runCli(['doctor', '--no-sandbox'], at);
  expect(doctor).toMatchObject({ code: 0, stdout: offer });

  expect((await runCli(['prune', '--days', '7'], at)).stdout).toBe(`${old}\nDeleted 1 run.\n`);
  expect(await server.call('status')).not.toHaveProperty('prune_offer');
});

test.each([{ megabytes: 200 }, { days: 6 }])('nothing is offered with %o', async (store) => {
  const { server } = await largeStore({}, store);
  expect(await server.call('status')).not.toHaveProperty('prune_offer');
});
