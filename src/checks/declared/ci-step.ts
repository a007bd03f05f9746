// A step of CI, whichever service runs it.
import * as z from 'zod';
import { assignments, type Step, unknown } from './shell.ts';

export interface CiStep extends Step {
  source: string;
  title?: string;
}

export type Values = Record<string, unknown>;
export const Text = z.union([z.string(), z.number(), z.boolean()]).transform(String).catch('');

export const elsewhere = 'is declared in another repository';

/** Variables about CI's own machine, logs and tools. */
const ciSetting =
  /COLOR|VERSION|CACHE|BACKTRACE|INCREMENTAL|TELEMETRY|TOKEN|WRAPPER|TOOLCHAIN|NOLOGO|COVERAGE|DOWNLOAD|RETRY|ACTION|_(DIR|OPTS|ARGS)$|^(CI|SKIP|COLUMNS|CC|CXX|PATH|HOME|TERM|OS|PYTHON|GOPATH|GOPROXY|\w+_HOME)$|^(PIP|UV|GH|GIT|GITHUB|HUSKY|RUSTUP|CARGO|BUNDLE|TURBO|NX|DOTNET)(_|$)/;

/** A developer seldom has another Gemfile's gems, and Node's options would replace those that ask for a report. */
const neverSet = /^(BUNDLE_GEMFILE|NODE_OPTIONS)$/;

export const isPutIn = (name: string, text: string) =>
  new RegExp(`(\\$\\{?|\\benv\\.)${name.replace(/\W/g, '.')}\\b`).test(text);

/** A step's text with its variables put in, and the settings that its programs may read. */
export function withVariables(script: string, variables: Values, settable = Object.keys(variables)) {
  const text = script.replace(/\$\{([a-z_]\w*)\}|\$([a-z_]\w*)/gi, (whole, braced?: string, plain?: string) => {
    const name = braced ?? plain ?? '';
    if (/^(GITHUB_WORKSPACE|CI_PROJECT_DIR)$/.test(name)) return '.';
    if (name in variables) return Text.parse(variables[name]);
    return /^(PWD|HOME|PATH|PYTHONPATH)$/.test(name) ? whole : unknown(name);
  });
  const pairs = settable
    .filter((name) => /^\w+$/.test(name) && (!ciSetting.test(name) || neverSet.test(name)) && !isPutIn(name, script))
    .map((name): [string, string] => [name, Text.parse(variables[name])])
    .filter(([, value]) => !/^((\.\/)?Gemfile|--max.old.space.size=\d+)?$/.test(value));
  const kept = pairs.filter(([name, value]) => !/[‹$\n]/.test(value) && !neverSet.test(name));
  const [dropped] = pairs.find((pair) => !kept.includes(pair)) ?? [];
  return { text, settings: assignments(kept), doubt: dropped && `CI also sets ${dropped}` };
}
