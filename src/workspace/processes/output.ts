import type { Readable } from 'node:stream';

export interface Recording {
  add(bytes: Buffer): void;
  text(): string;
}

const gapAllowance = 100;
const longestHeldLine = 64 * 1024;

/** Keeps the head and the tail of what is added, within `limit` bytes, however much that is. */
export function recording(limit: number): Recording {
  const half = Math.floor((limit - gapAllowance) / 2);
  const head: Buffer[] = [];
  let earlier: Buffer[] = [];
  let latest: Buffer[] = [];
  let latestBytes = 0;
  let total = 0;
  return {
    add(bytes) {
      const room = Math.max(0, half - total);
      total += bytes.length;
      if (room > 0) head.push(bytes.subarray(0, room));
      if (room >= bytes.length) return;
      if (latestBytes >= half) [earlier, latest, latestBytes] = [latest, [], 0];
      latest.push(bytes.subarray(room));
      latestBytes += bytes.length - room;
    },
    text() {
      const tail = Buffer.concat([...earlier, ...latest]).subarray(-half);
      const lost = total - 2 * half;
      const gap = lost > 0 ? `\n[… ${lost} bytes of output left out …]\n` : '';
      return Buffer.concat([...head, Buffer.from(gap), tail]).toString();
    },
  };
}

/** Adds a stream to recordings a whole line at a time, so that two streams do not cut into each other's lines. */
export function record(stream: Readable, recordings: Recording[]): Promise<void> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  const release = (rest: Buffer) => {
    for (const piece of held) for (const each of recordings) each.add(piece);
    held = [rest];
    heldBytes = rest.length;
  };
  stream.on('data', (chunk: Buffer) => {
    heldBytes += chunk.length;
    const end = chunk.lastIndexOf('\n') + 1 || chunk.length;
    held.push(chunk.subarray(0, end));
    if (chunk[end - 1] === 0x0a || heldBytes > longestHeldLine) release(chunk.subarray(end));
  });
  return new Promise((resolve) => stream.on('close', () => resolve(release(Buffer.alloc(0)))));
}
