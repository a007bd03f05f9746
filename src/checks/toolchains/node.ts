import { posix } from 'node:path';
import { quote } from 'shell-quote';
import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import type { Check } from '../check.ts';
import { attempt, type Folder, once, Strings, upwards } from './folder.ts';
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

const absent = Manifest.parse({});

const manifestOf = once(
  (folder) =>
    (folder.has('package.json') && attempt(() => Manifest.parse(JSON.parse(folder.text('package.json'))))) || absent,
);

const members = once((folder) => {
  const file = 'pnpm-workspace.yaml';
  const pnpm = folder.has(file) ? attempt(() => Packages.parse(parseYaml(folder.text(file)))) : undefined;
  return pnpm ?? manifestOf(folder).workspaces;
});

function dependsOn(folder: Folder, name: string): boolean {
  const { dependencies, devDependencies } = manifestOf(folder);
  return name in dependencies || name in devDependencies;
}

/** The scripts that may hold each kind of check, best first. */
const scriptNames: Record<Check['kind'], string[]> = {
  test: ['test', 'test:ci', 'test:run', 'test:unit'],
  types: [
    'typecheck',
    'type-check',
    'check-types',
    'check:types',
    'check:type',
    'types:check',
    'test:types',
    'lint:types',
    'tsc',
  ],
  lint: ['lint:check', 'check:lint', 'lint', 'lint:ci'],
  build: ['build'],
  other: [],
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
function exec(folder: Folder, text: string): string {
  const berry = managerOf(folder) === 'yarn' && upwards(folder).some((each) => each.has('.yarnrc.yml', '.pnp.cjs'));
  return `${berry ? 'yarn exec' : 'npm exec --no -c'} ${quote([text])}`;
}

/** A check must end by itself and leave the source alone. */
function withoutWatchOrFix(script: string): string {
  return script
    .replace(/\s--(watch|watchAll|fix|apply|apply-unsafe|updateSnapshot|update-snapshots?)(=true)?(?=\s|$)/g, '')
    .replace(/(\b(?:tsc|mocha|vitest|ava|rollup)\b[^&|;]*?)\s-w(?=\s|$)/g, '$1')
    .replace(/(\b(?:jest|vitest|ava)\b[^&|;]*?)\s(?:-u|--update)(?=\s|$)/g, '$1')
    .replace(/(\bbiome\b[^&|;]*?)\s--write(?:\s--unsafe)?(?=\s|$)/g, '$1')
    .replace(/(\bprettier\b[^&|;]*?)\s(?:--write|-w)(?=\s|$)/g, '$1 --check')
    .replace(/\bvitest (?:watch|dev)\b/g, 'vitest run');
}

function scriptOf(folder: Folder, kind: Check['kind']): { name: string; text: string } | undefined {
  const { scripts } = manifestOf(folder);
  return scriptNames[kind]
    .map((name) => ({ name, text: scripts[name]?.trim() ?? '' }))
    .find(({ text }) => text !== '' && !/no test specified/i.test(text));
}

function commandOf(folder: Folder, kind: Check['kind']): string | undefined {
  const script = scriptOf(folder, kind);
  if (!script) return undefined;
  const harmless = withoutWatchOrFix(script.text);
  if (harmless !== script.text) {
    const { scripts } = manifestOf(folder);
    const steps = [scripts[`pre${script.name}`], script.text, scripts[`post${script.name}`]];
    return exec(folder, withoutWatchOrFix(steps.filter(Boolean).join(' && ')));
  }
  const manager = managerOf(folder);
  // `bun test` is Bun's own runner, not the script.
  return script.name === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${script.name}`;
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
  commands: (folder) => ({
    build: commandOf(folder, 'build'),
    test: commandOf(folder, 'test'),
    types: commandOf(folder, 'types') ?? plainTsc(folder),
    lint: commandOf(folder, 'lint'),
  }),
  includes(outer, inner, kind) {
    if (!isMember(members(outer), posix.relative(outer.path, inner.path))) return false;
    if (kind !== 'test') return scriptOf(outer, kind) !== undefined;
    const script = scriptOf(outer, kind)?.text ?? '';
    return runsEveryMember.test(script) && !picksMembers.test(script) && scriptOf(inner, kind)?.name === 'test';
  },
};
