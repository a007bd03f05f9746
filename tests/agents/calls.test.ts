import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { agentOn, call, calling, submit } from './agent.ts';
import { nextBrief, obey } from './assignment.ts';

test('neighbouring reads run together, everything else in order, and results keep the order of the calls', async () => {
  const calls = ['read a', 'read b', 'edit c', 'edit d', 'read e'].map((text) =>
    call(text.slice(0, 4), { gives: text[5] }),
  );
  const agent = await agentOn([calling(...calls), submit]);
  const events = [];
  await agent.run({
    async call(name, input, options) {
      events.push(`${input.gives}(`);
      await tick();
      if (input.gives === 'a') await tick();
      events.push(`)${input.gives}`);
      return obey(name, input, options);
    },
  });
  expect(events.slice(0, 10).join(' ')).toBe('a( b( )b )a c( )c d( )d e( )e');
  expect(agent.requests[1].results.map(({ text }) => text)).toEqual(['a', 'b', 'c', 'd', 'e']);
});

test.each([
  ['edit', call('submit')],
  ['read', call('submit')],
  ['read', call('read', { phase_status: 'completed' })],
])('a failed %s stops %j from completing the phase, in that reply only', async (failing, completing) => {
  const agent = await agentOn([calling(call(failing, { fails: true }), completing), calling(completing)]);
  expect(await agent.run()).toEqual({});
  expect(agent.calls.map(({ mayComplete }) => mayComplete)).toEqual([true, false, true]);
});

test('calls after the one that ended the phase are answered but not run', async () => {
  const agent = await agentOn([calling(call('submit'), call('edit'), call('read')), submit]);
  await agent.run();
  await agent.run({ messages: [nextBrief] });
  expect(agent.called()).toEqual(['submit', 'submit']);
  const notRun = { text: expect.stringContaining('ended your turn'), isError: true };
  expect(agent.requests[1].results).toEqual([{ text: 'submit ran', isError: false }, notRun, notRun]);
});

test('an abort that follows the end of the phase loses none of its results', async () => {
  const agent = await agentOn([calling(call('submit'), call('edit')), submit]);
  const controller = new AbortController();
  const ending = (name, input, options) => {
    controller.abort();
    return obey(name, input, options);
  };
  expect(await agent.run({ signal: controller.signal, call: ending })).toEqual({});
  await agent.run({ messages: [nextBrief] });
  expect(agent.requests[1].results[0]).toEqual({ text: 'submit ran', isError: false });
});

async function abortedAfterFirstEdit() {
  const agent = await agentOn([calling(call('edit', { gives: 'first' }), call('edit', { gives: 'second' })), submit]);
  const controller = new AbortController();
  const aborting = (name, input, options) => {
    controller.abort('stopped');
    return obey(name, input, options);
  };
  await expect(agent.run({ signal: controller.signal, call: aborting })).rejects.toBe('stopped');
  expect(agent.called()).toEqual(['edit']);
  return agent;
}

test('an abort starts no further call; a resume runs the rest without asking the model again', async () => {
  const agent = await abortedAfterFirstEdit();
  await agent.run();
  expect(agent.requests[1].results.map(({ text }) => text)).toEqual(['first', 'second']);
});

test('calls left over from an earlier phase never run in a later one', async () => {
  const agent = await abortedAfterFirstEdit();
  await agent.run({ messages: [nextBrief] });
  expect(agent.called()).toEqual(['edit', 'submit']);
  expect(agent.requests[1].results[1].text).toContain('Not run');
});

test('when one read throws, the others are recorded before the error is passed on', async () => {
  const agent = await agentOn([calling(call('read', { throws: true }), call('read', { gives: 'slow' })), submit]);
  const throwing = async (name, input, options) => {
    if (input.throws) throw new Error('disk gone');
    await tick();
    return obey(name, input, options);
  };
  await expect(agent.run({ call: throwing })).rejects.toThrow('disk gone');
  await agent.run();
  expect(agent.calls.map(({ input }) => input)).toEqual([{ throws: true }, { gives: 'slow' }, { throws: true }, {}]);
});
