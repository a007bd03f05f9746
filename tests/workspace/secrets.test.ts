import { expect, test } from 'vitest';
import { learnSecret, redact } from '../../src/redact.ts';
import { secretsIn } from '../../src/workspace/files/secrets.ts';

const valuesIn = (text, strict = true) => [...new Set(secretsIn(text, strict).map(([, value]) => value))];

test.each([
  ['a password', 'DB_PASSWORD=hunter2', 'hunter2'],
  ['a quoted value after a byte order mark', '\ufeffexport TOKEN="two words" # old\r\n', 'two words'],
  ['a value under an innocent name', "STRIPE='made-up-value'", 'made-up-value'],
  ['a password in a URL', 'DATABASE_URL=postgres://app:s3cr3tpw@localhost:5432/app', 's3cr3tpw'],
  ['a token in a query', 'FEED=https://example.com/a?x=1&api_key=madeup-key', 'madeup-key'],
  ['a webhook', 'HOOK=https://example.com/services/T0/a1b2c3d4e5f6g7h8i9', 'a1b2c3d4e5f6g7h8i9'],
  ['a short password, beside its name', 'REDIS_PASSWORD=abc', 'REDIS_PASSWORD=abc'],
  ['a nested JSON value', '{"a":{"clientSecret":"made-up-value"}}', 'made-up-value'],
  ['base64 that starts like a path', 'JWT_SECRET=/Ma6deUp/def9', '/Ma6deUp/def9'],
  ['a dotted token', 'STRIPE=rk.Made5up.abc', 'rk.Made5up.abc'],
  ['a webhook of letters', 'URL=https://hooks.example.com/services/T0/MadeUpHookAbcd', 'MadeUpHookAbcd'],
  ['a YAML block', 'signing: |\n  made-up-block-value\n', 'made-up-block-value'],
  ['a connection string', '{"Db": "Server=a;Password=made-up1;"}', 'made-up1'],
  ['a login in .netrc', 'machine example.com login me password made-up-value', 'made-up-value'],
  ['a login in .pgpass', 'localhost:5432:app:me:made-up-value', 'made-up-value'],
])('%s is secret', (_, text, secret) => {
  expect(valuesIn(text)).toContain(secret);
});

test('ordinary settings are not', () => {
  const settings = `DEBUG=true\nPORT=3000\nHOST=localhost\nNODE_ENV=development\nAPP_NAME=my-shop-app\nAPI_URL=https://api.example.com/v1
    MAIL_FROM=shop@example.com\nUPLOADS=./var/uploads\nTOKEN_TTL=3600000\nDB_USER=shopdata\nDB_PASSWORD=shopdata\nPG_PASSWORD=postgres
    CACHE_URL=redis://shopdata:shopdata@localhost\nSETTINGS=shop.settings.local\nAPI_TOKEN=\${OTHER}\nGREETING="Hello there"\nAPI_KEY=\n`;
  expect(valuesIn(settings)).toEqual([]);
  expect(valuesIn('registry=https://registry.example/\nnode-linker=made-up-value', false)).toEqual([]);
});

test('a secret is blanked whole, encoded or cut short, and text that only resembles it is not', () => {
  const secret = 'development-Zx81/kq"7Tm2w9LpQ4';
  learnSecret('KEY', secret);
  const forms = [
    secret,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret),
    btoa(secret),
    secret.slice(14),
    secret.slice(0, 18),
  ];
  expect(redact(forms.join(' '))).toBe(forms.map(() => '[redacted:KEY]').join(' '));
  learnSecret('PASS', 'Made#up$pw-long');
  for (const text of ['Made\\#up$pw-long', btoa('user:Made#up$pw-long')])
    expect(redact(text)).toContain('[redacted:PASS]');
  expect(redact('development-server Zx81')).toBe('development-server Zx81');
});
