import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { record, recording } from '../../src/workspace/processes/supervisor.ts';

test('keeps everything, or the head and the tail with a true count of the rest, however the bytes arrive', () => {
  fc.assert(
    fc.property(fc.array(fc.string({ maxLength: 150, size: 'max' })), (chunks) => {
      const kept = recording(300);
      for (const chunk of chunks) kept.add(Buffer.from(chunk));
      const all = chunks.join('');
      const cut = `${all.slice(0, 100)}\n[… ${all.length - 200} bytes of output left out …]\n${all.slice(-100)}`;
      expect(kept.text()).toBe(all.length <= 200 ? all : cut);
    }),
    { seed: 6 },
  );
});

test('one stream does not cut into a line, or a character, of the other', async () => {
  const [out, err, both] = [new PassThrough(), new PassThrough(), recording(1000)];
  const done = Promise.all([record(out, [both]), record(err, [both])]);
  const text = Buffer.from('first\ncafé\nlast');
  out.write(text.subarray(0, 10));
  await setImmediate();
  err.end('warning\n');
  await setImmediate();
  out.end(text.subarray(10));
  await done;
  expect(both.text()).toBe('first\nwarning\ncafé\nlast');
});
