import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { expect, onTestFinished, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { createBackend, serve } from '../../src/mcp/server.ts';
import { connectOver } from '../support/client.ts';
import { folderWith } from '../support/folders.ts';

test('a resource that cannot be read in time gets an error that says so', async () => {
  Object.assign(limits, { callMs: 50 });
  const { service, host } = await createBackend({ folders: [], home: folderWith() }).load();
  const stuck = { ...service, readResource: () => new Promise(() => {}) };
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  await serve({ load: async () => ({ service: stuck, host }) }, theirs);
  const { read, close } = await connectOver(ours);
  onTestFinished(close);
  await expect(read('gatechart://runs')).rejects.toThrow('gatechart://runs took too long');
});
