import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { bundled } from '../support/bundled.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';

needs('bwrap', 'unshare')(
  'after any destructive commands and checks, undo gives every byte back or names it',
  async () => {
    const script = bundled(new URL('destruction.ts', import.meta.url));
    // To root nothing is unreadable, so it runs as an ordinary user.
    const args = ['--map-user=1000', '--map-group=1000', process.execPath, script, '1', '25'];
    const env = { PATH: process.env.PATH, HOME: folderWith(), TERM: 'dumb' };
    const seen = JSON.parse((await promisify(execFile)('unshare', args, { env })).stdout);
    expect(seen.commands).toBeGreaterThan(25);
    expect(seen.restored).toBeGreaterThan(25);
  },
);
