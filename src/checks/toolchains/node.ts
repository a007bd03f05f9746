import { posix } from 'node:path';
import { quote } from 'shell-quote';
import * as z from 'zod';
import { type Folder, once, Strings, upwards, valueIn } from './folder.ts';
import { isMember, type Toolchain } from './toolchain.ts';

const Texts = z.record(z.string(), z.string().catch('')).catch({});
const Packages = z.object({ packages: Strings }).transform(({ packages }) => packages);
const Manifest = z.object({
  name: z.string().catch(''),
  packageManager: z.string().catch(''),
  scripts: Texts,
  dependencies: Texts,
  devDependencies: Texts,
  workspaces: z.union([Packages, Strings]).catch([]),
});

export const manifestOf = once(
  (folder) => Manifest.safeParse(valueIn(folder, 'package.json')).data ?? Manifest.parse({}),
);

const members = once((folder) => {
  const pnpm = Strings.parse(valueIn(folder, 'pnpm-workspace.yaml', 'packages'));
  return pnpm.length > 0 ? pnpm : manifestOf(folder).workspaces;
});

function dependsOn(folder: Folder, name: string): boolean {
  const { dependencies, devDependencies } = manifestOf(folder);
  return name in dependencies || name in devDependencies;
}

/** The scripts that may hold each kind of check, best first. */
const scriptNames = {
  test: 'test test:ci test:run test:unit',
  types:
    'typecheck type-check check-types check:types check:type types:check test:types test:typescript lint:types tsc',
  lint: 'lint:check check:lint lint lint:ci test:lint',
  format: 'format:check check:format fmt:check prettier:check format-check check-format lint:format test:format',
  build: 'build',
};

const lockfiles = {
  pnpm: ['pnpm-lock.yaml', 'pnpm-workspace.yaml'],
  yarn: ['yarn.lock'],
  bun: ['bun.lock', 'bun.lockb'],
  npm: ['package-lock.json', 'npm-shrinkwrap.json'],
};

export function managerOf(folder: Folder): string {
  for (const each of upwards(folder)) {
    const declared = /^(npm|pnpm|yarn|bun)@/.exec(manifestOf(each).packageManager)?.[1];
    const manager = declared ?? Object.entries(lockfiles).find(([, names]) => each.has(...names))?.[0];
    if (manager) return manager;
  }
  return 'npm';
}

/** Runs shell text with the package's own programs on PATH, and never fetches one. */
export function exec(folder: Folder, text: string): string {
  const berry = managerOf(folder) === 'yarn' && upwards(folder).some((each) => each.has('.yarnrc.yml', '.pnp.cjs'));
  return `${berry ? 'yarn exec' : 'npm exec --no -c'} ${quote([text])}`;
}

function scriptOf(folder: Folder, kind: keyof typeof scriptNames): { name: string; text: string } | undefined {
  const { scripts } = manifestOf(folder);
  return scriptNames[kind]
    .split(' ')
    .map((name) => ({ name, text: scripts[name]?.trim() ?? '' }))
    .find(({ text }) => text !== '' && !/no test specified/i.test(text));
}

export function callOf(folder: Folder, script: string): string {
  const manager = managerOf(folder);
  // `bun test` is Bun's own runner, not the script.
  return script === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${script}`;
}

function plainTsc(folder: Folder): string | undefined {
  const installed = upwards(folder).some((each) => dependsOn(each, 'typescript'));
  // With references, or at a workspace's root, tsconfig.json is seldom a program that can be checked by itself.
  const standsAlone = !folder.text('tsconfig.json').includes('"references"') && members(folder).length === 0;
  return folder.has('tsconfig.json') && installed && standsAlone ? exec(folder, 'tsc --noEmit') : undefined;
}

const runsEveryMember =
  /\s(--workspaces|-ws|--recursive)\b|\bpnpm\b[^&|;]*\s-r\b|\b(turbo|lerna run|nx run-many|yarn workspaces)\b|--filter[= ]["']?\*/;
const picksMembers = /\s(--filter[= ](?!["']?\*)|--scope|--since|--affected|--projects)/;

export const node: Toolchain = {
  name: 'node',
  language: 'JavaScript',
  members,
  needs: (folder, other) => dependsOn(folder, manifestOf(other).name),
  isPackage(folder) {
    if (!folder.has('package.json')) return false;
    // A nested package.json that only sets `type` marks no package.
    const { name, scripts } = manifestOf(folder);
    return !folder.parent || name !== '' || Object.keys(scripts).length > 0;
  },
  programs: {
    test: /^(jest|vitest|_?mocha|ava|tape?|uvu|vows|nodeunit|wtr|borp|jasmine|qunit|lab|karma start|bun test|(react-scripts|playwright|ng) test|(node|tsx)( \S+)*? (--test|\S*\/jest(\.js)?))(\s|$)/,
    types: /^((vue-)?tsc|tsgo)\b.* --noEmit|^(tsd|tstyche|svelte-check|attw|flow check|astro check)(\s|$)/,
    lint: /^(eslint|biome|prettier|oxlint|oxfmt|xo|(neo|semi|ts-)?standard|stylelint|jshint|jscs|sherif|tslint|knip|publint|dprint|markdownlint(-cli2)?|cspell|(next|ng|gts) lint)(\s|$)/,
    build:
      /^((vue-)?tsc|tsgo|tsup|tsdown|rollup|webpack|unbuild|obuild|esbuild|babel|bunchee|microbundle|tshy|(vite|next|nuxt|astro|ng) build)(\s|$)/,
  },
  declared(folder) {
    const calls = (...kinds: (keyof typeof scriptNames)[]) =>
      kinds
        .flatMap((kind) => scriptOf(folder, kind) ?? [])
        .map(({ name }) => callOf(folder, name))
        .join('\n') || undefined;
    return { build: calls('build'), types: calls('types'), lint: calls('lint', 'format'), test: calls('test') };
  },
  guess: (folder) => ({ types: plainTsc(folder) }),
  includes(outer, inner, kind) {
    if (!isMember(members(outer), posix.relative(outer.path, inner.path))) return false;
    if (kind !== 'test') return kind !== 'other' && scriptOf(outer, kind) !== undefined;
    const script = scriptOf(outer, kind)?.text ?? '';
    return runsEveryMember.test(script) && !picksMembers.test(script) && scriptOf(inner, kind)?.name === 'test';
  },
};
