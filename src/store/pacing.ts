import { setImmediate } from 'node:timers/promises';

let line = Promise.resolve();

/**
 * Resolves for one caller on each turn of the event loop, in order. A durable write blocks the process, so when many
 * runs write at once, this lets a call that only reads in between them rather than after them all.
 */
export function nextSlot(): Promise<void> {
  line = line.then(() => setImmediate());
  return line;
}
