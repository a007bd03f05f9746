import { once } from 'node:events';
import { existsSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createHost, decide, finishWork, openRun } from '../../src/service/index.ts';
import { findProgram } from '../../src/workspace/processes/environment.ts';
import { folderWith, writeFiles } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { contentOf, rightFix } from '../support/server.ts';
import { configured, editing, opened } from './situations.ts';

const confined = { args: [] };
const phase = 'implementation';

/** A loopback server, and a command that calls it. */
async function listener() {
  const visits = [];
  const server = createServer((request, response) => response.end(String(visits.push(request.url))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { visits, visit: (path) => `node -e "fetch('http://127.0.0.1:${server.address().port}${path}')"` };
}

/** Answers an approval as a person would, from another process. */
async function asPerson({ project, home, run }, questionId, isAllowed) {
  const host = createHost({ folders: [project], home, sandbox: true, driver: 'client' });
  await decide(openRun(host, run.id), questionId, isAllowed);
  await finishWork(host);
}

/** Server options with a PATH that has these programs and no others. */
async function withOnly(...programs) {
  const folder = folderWith();
  for (const program of programs) symlinkSync(await findProgram(program), join(folder, program));
  return { args: [], env: { PATH: folder, TERM: 'dumb' } };
}

describe('in the sandbox', () => {
  needs('bwrap')("an agent's command has no network and a reviewer's cannot write, and nor have checks", async () => {
    const { visits, visit } = await listener();
    const checks = { test: `${visit('/check')} 2>/dev/null; node --test` };
    const { project, run, act } = await editing(configured({ checks }), confined);
    expect(await act('run_command', { command: visit('/agent') })).toContain('Exit code 1');
    const lookup = `node -e "dns.lookup('registry.invalid', (error) => { throw error })"`;
    expect(await act('run_command', { command: lookup })).toContain('repeat this with unsandboxed: true');
    expect(await act('run_command', { command: 'echo Notes > NOTES.md' })).toContain('Exit code 0');
    await run.edit(phase, rightFix);

    expect(await run.call('review', 'run_command', { command: 'echo x > NOTES.md' })).toContain('Exit code 1');
    expect(await run.refusal('review', 'run_command', { command: 'true', unsandboxed: true })).toContain('read-only');
    const ending = await run.submit('review', { verdict: 'approved' });
    expect(ending).toContain('Status: verified');
    expect(ending).not.toContain('unconfined');
    expect(contentOf(project, 'NOTES.md')).toBe('Notes\n');
    expect(visits).toEqual([]);
  });

  needs('bwrap')('only a person can let a command out, and only that one command once', async () => {
    const { visits, visit } = await listener();
    const place = await editing({}, confined);
    const { server, run, act } = place;
    const command = `${visit('/approved')} && echo fetched > dependency.txt`;
    expect(await act('run_command', { command, unsandboxed: true })).toContain('Status: waiting');
    const { question } = await run.status();
    for (const answer of ['yes', true, 'approved by the user']) {
      expect(await server.refusal('resume', { run: run.id, answer })).toContain('Only the user');
    }
    expect(await run.refusal(phase, 'run_command', { command })).toContain('waiting for an answer');
    expect(visits).toEqual([]);

    await asPerson(place, question.id, true);
    expect((await run.status(40)).messages).toEqual([expect.stringContaining('Exit code 0')]);
    await expect(asPerson(place, question.id, true)).rejects.toThrow('not waiting');
    expect(await act('run_command', { command })).toContain('Exit code 1');

    await act('run_command', { command, unsandboxed: true });
    await expect(asPerson(place, question.id, true)).rejects.toThrow('not waiting');
    expect((await run.resume('no')).messages).toEqual([expect.stringContaining('did not allow')]);
    expect(visits).toEqual(['/approved']);
    expect((await server.call('undo', { run: run.id })).restored).toEqual(['dependency.txt']);
  });

  needs('bwrap')(
    'secret files, .git, the store and the settings are out of reach of every tool and resource',
    async () => {
      const secret = 'made-up-value-for-this-test';
      const files = { '.env': `TOKEN=${secret}\n`, 'certs/server.key': secret, '.git/description': 'Mine\n' };
      const { project, home, server, run, act } = await editing(files, {
        ...confined,
        home: folderWith(),
        ownProcess: true,
      });
      symlinkSync('.env', join(project, 'innocent.txt'));
      const document = join(home, 'runs', run.id, 'run.json');
      const closed = ['.env', 'certs/server.key', 'innocent.txt', '.git/description', document];
      const said = [];
      for (const path of closed) {
        said.push(
          await run.refusal(phase, 'read_files', { paths: [path] }),
          await server.refusal('read_files', { paths: [path] }),
        );
      }
      for (const path of [...closed, '.gatechart/config.json']) {
        said.push(await run.refusal(phase, 'edit_file', { path, old_text: 'e', new_text: 'x', replace_all: true }));
        said.push(await run.refusal(phase, 'write_file', { path, content: 'x' }));
        if (path !== 'innocent.txt') said.push(await run.refusal(phase, 'delete_file', { path }));
      }
      for (const glob of [undefined, '.env', '**/*.key', '.git/**']) {
        const found = await server.client.callTool({ name: 'search', arguments: { pattern: 'made-up|M.ne', glob } });
        said.push(`${found.content[0].text}\n`);
      }
      const command = `cat .env innocent.txt certs/* ${document}; for f in .env .git/description .gatechart/config.json; do echo x > $f; done`;
      said.push(await act('run_command', { command }));
      for (const [path, content] of Object.entries({ ...files, ...configured() }))
        expect(contentOf(project, path)).toBe(content);

      writeFiles(project, { '.env': `TOKEN=${secret}-2\n` });
      said.push(await run.edit(phase, rightFix), await run.submit('review', { verdict: 'approved' }));
      for (const part of ['', 'diff', 'journal', 'evidence', 'report']) said.push(await run.read(part));
      for (const path of ['state/..%2F.env', `runs/${run.id}/logs/..%2Frun.json`, 'runs/..%2Fholds']) {
        said.push(await server.refusal('inspect', { uri: `gatechart://${path}` }));
      }
      expect(said.join('\n')).not.toMatch(/made-up-value|Mine\n|journal_bytes/);
    },
  );
});

test.runIf(process.platform === 'linux')(
  'with no sandbox, every command needs approval and the evidence says unconfined',
  async () => {
    const place = await editing({}, await withOnly('node', 'git'));
    const { project, server, run, act } = place;
    expect((await server.call('status')).problems).toEqual([expect.stringContaining('bubblewrap')]);
    expect(await act('run_command', { command: 'echo x > ran.txt' })).toMatch(/Status: waiting[\s\S]*bubblewrap/);
    await asPerson(place, (await run.status()).question.id, false);
    expect(existsSync(join(project, 'ran.txt'))).toBe(false);
    expect(await run.edit(phase, rightFix)).toMatch(/Status: verified[\s\S]*unconfined/);
    expect(await run.read('evidence')).toContain('unconfined');
  },
);

test.runIf(process.platform === 'linux')(
  'with no sandbox, the first reply says which promises do not hold',
  async () => {
    const { server } = await opened({}, await withOnly('node', 'git'));
    const { notes } = await server.call('orchestrate', { task: 'Fix split' });
    expect(notes).toContainEqual(expect.stringMatching(/bubblewrap.*can reach the network, read secret files/s));
  },
);

test('with no git, an editing run is refused with the remedy, and a question is still answered', async () => {
  const { server } = await opened({}, await withOnly('node'));
  expect(await server.refusal('orchestrate', { task: 'Fix split' })).toMatch(/git is not on PATH.*Install it/);
  expect(await server.call('status')).toMatchObject({
    runs: [],
    problems: expect.arrayContaining([expect.stringContaining('git is not')]),
  });
  expect(await (await server.start('ask')).submit('answer', { summary: 'It rounds down' })).toContain(
    'Status: completed',
  );
});
