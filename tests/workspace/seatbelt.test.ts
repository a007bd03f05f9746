import { expect, test } from 'vitest';
import { noNetwork } from '../../src/workspace/processes/network.ts';
import { seatbeltProfile } from '../../src/workspace/processes/seatbelt.ts';

const listening = [5432, 6379, '/private/tmp/mysql.sock', '/Users/a/.docker/run/docker.sock'];
const profile = (network = {}, rules = []) =>
  seatbeltProfile({ rules, network: { ...noNetwork, ...network } }, listening);
const denied = (text) => listening.filter((service) => new RegExp(`\\(deny network-outbound .*${service}"`).test(text));

test('the macOS profile denies the outside and what was listening, but for what was granted', () => {
  const outside = '(deny network-outbound (remote ip "*:*"))';
  expect([denied(profile()), profile().includes(outside)]).toEqual([listening, true]);
  expect(denied(profile({ services: [5432] }))).toEqual(listening.slice(1));
  expect([denied(profile({ internet: true })), profile({ internet: true }).includes(outside)]).toEqual([
    listening,
    false,
  ]);
  expect(denied(profile({ all: true }))).toEqual(listening.slice(3));
});

test("a path stays a path, and its rule comes after its folder's", () => {
  const rules = [
    { path: '/p/[id]/"a"/.env', access: 'hide' },
    { path: '/p', access: 'write' },
  ];
  expect(profile({}, rules)).toContain(
    '(allow file-write* (subpath "/p"))\n(deny file-read* file-write* (subpath "/p/[id]/\\"a\\"/.env"))',
  );
});
