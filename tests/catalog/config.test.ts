import { expect, test } from 'vitest';
import { Config } from '../../src/catalog/config.ts';
import { catalogWith } from './project.ts';

const configOf = (text) => catalogWith({ '.gatechart/config.json': text }).config();
const defaults = { checks: {}, env: {}, models: {}, roles: {}, check_timeout: 900, baseline_wait: 0 };

test('no file, or an empty one, gives the defaults', () => {
  expect(catalogWith().config()).toEqual(defaults);
  expect(configOf('// nothing yet\n')).toEqual(defaults);
});

test('comments, trailing commas and $schema are fine', () => {
  const config = configOf(
    '{ "$schema": "x", // why\n "checks": { "test": "curl http://x", /* slow */ "lint": false, }, }',
  );
  expect(config).toEqual({ ...defaults, checks: { test: 'curl http://x', lint: false } });
  expect(Config.parse(config)).toEqual(config);
});

test.each(['sandbox', 'no_sandbox', 'driver', 'max_cost', 'api_key', 'baseUrl'])('a project cannot set %s', (key) => {
  expect(() => configOf(`{\n"${key}": false}`)).toThrow(
    `.gatechart/config.json:2: "${key}" is not allowed. A project's files cannot loosen the sandbox or affect spending`,
  );
});

test.each([
  ['{\n"check": {}}', '2: Unknown key "check". Did you mean "checks"?'],
  ['{"models": {\n"strategy": "x"}}', '2: Unknown key "strategy". Did you mean "strategic"?'],
  ['{"checks": {\n"test": ["a"]}}', '2: "test" must be text, or false.'],
  ['{"checks": {"test": " "}}', '1: "test": The command is empty.'],
  ['{"checks": {"test": "a",\n"test": "b"}}', '2: "test" is given twice.'],
  ['{"check_timeout": 900000}', '1: "check_timeout": Give seconds'],
  ['{"env": {}\n"checks": {}}', '2: Invalid JSON: comma expected at "checks".'],
  ['{"env": {', '1: Invalid JSON: close brace expected at the end.'],
  ['[]', '1: The file must be a map of keys and values.'],
  ['['.repeat(100_000), ' Maximum call stack size exceeded'],
])('mistake %# is refused with its line and cause', (text, cause) => {
  expect(() => configOf(text)).toThrow(`.gatechart/config.json:${cause}`);
});
