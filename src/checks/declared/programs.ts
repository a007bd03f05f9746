// What commands and task names mean, whichever toolchain they belong to.
import type { Check } from '../check.ts';
import { withFlag } from './shell.ts';

type Meanings<T> = [RegExp, T][];

const meaningOf = <T>(table: Meanings<T>, text: string) => table.find(([pattern]) => pattern.test(text))?.[1];

const anywhere = (...commands: string[]) => new RegExp(`(?:^|[\\s(|/}›])(?:${commands.join('|')})(?=[\\s);]|$)`);

export const installs = 'installs or downloads';
export const rewrites = 'rewrites files';
export const needsServer = 'needs a server that CI starts';

const harms: Meanings<string> = [
  [
    anywhere(
      '(npm|pnpm|yarn|bun|deno|cargo|uv|poetry|hatch|lerna|changeset|jsr|pkg-pr-new|dotnet|mix) (\\S+ )?(hex\\.)?publish',
      'twine upload|(git|docker|gem|nuget) push|gh (release|pr|api)|(semantic-|go)releaser?|release-it|gh-pages|(mkdocs|wrangler|netlify|firebase) \\S*deploy',
      '(mvnw?|gradlew?) (.* )?(deploy|\\S*publish\\w*|release:\\w+)|^(vercel|codecov|coveralls|aws|kubectl)',
    ),
    'publishes or deploys',
  ],
  [
    anywhere(
      '(npm|pnpm|yarn|bun)( -\\S+)* (ci|i|(clean-)?install|add|up|update|upgrade|link|dlx)|^yarn( --\\S+)*$|(npx|npm exec) (-y|--yes)|^nc?i$|corepack|playwright install\\S*|dtslint',
      '((-m)?pip[\\d.]*|\\S*phpunit|pipx|uv|uv (pip|tool|python)|poetry|pdm|pipenv|conda|gem|bundle|composer|cargo|rustup|deno|mise|brew|apk|dnf|pre-commit)( -\\S+)* (install|sync|add|remove|uninstall|update|require|lock|fetch)',
      '(npm|pnpm|yarn|bun|pip[\\d.]*|uv|poetry|pdm|pipenv|conda|gem|bundle|composer|cargo)( (?!(run|exec|test|build|check|clippy|--) )[^\\s|;&]+){1,6} (install|update)',
      // Building a Python package fetches its build tools.
      'python\\S* -I?m (build|venv)|virtualenv|uv venv|[nt]ox .*--(notest|install-only)|[$‹]\\S+ install|pyproject-build|(uv|poetry|pdm|hatch|flit) build',
      'go (install|get|mod download)|go run \\S+@\\S+|rustup \\w+|dotnet (tool \\w+|restore)|mix (do )?(deps|local)\\.\\w+(?! --check-)|apt(-get)?|download[\\w-]*\\.\\w+|wget|git (clone|submodule)|curl(?!.*(localhost|127\\.0\\.0\\.1))',
    ),
    installs,
  ],
  [anywhere('git (checkout|reset|restore|clean|stash)'), rewrites],
  [anywhere('docker(-compose)?|podman'), 'needs Docker'],
  [anywhere('sudo'), 'needs root'],
];

/** Why a command must never run as a check, nor may a script that reaches it. */
export const harmOf = (command: string) => meaningOf(harms, command.replace(/ +/g, ' '));

export const unmet = 'has a condition that a pull request may not meet';
export const foreign = 'is for another platform or compiler';

const word = (...words: string[]) => new RegExp(`(?<![a-z])(${words.join('|')})(?![a-z])`, 'i');

const jobs: Meanings<string> = [
  [word('publish', 'deploy', 'release', 'upload', 'preview'), 'publishes or deploys'],
  [word('install', 'setup', 'bootstrap', 'deps'), installs],
  [word('e2e', 'browsers?|chrome|firefox', 'playwright', 'cypress'), 'is an end-to-end or browser suite'],
  [
    word('bench(marks?)?', 'fuzz', 'stress', 'perf(ormance)?', 'mutation', 'codspeed', 'codeql'),
    'is a benchmark or a search for bugs',
  ],
  [word('wasm', 'wasi', 'miri', 'loom', '[atm]san', 'nightly', 'cross'), foreign],
  [word('downstream'), 'works on another repository'],
  [word('autofix'), rewrites],
  [word('docs?', 'website', 'storybook'), 'builds documentation'],
];

const errands: Meanings<string> = [
  [/^(playwright test|cypress|karma)\b/, 'is an end-to-end or browser suite'],
  [/^(cargo (\S+ )?(bench|fuzz|miri)|go test.* -(bench|fuzz))\b/, 'is a benchmark or a search for bugs'],
  [/^cargo (?!fmt).*--manifest-path[ =]\S*(fuzz|bench)/, 'is a benchmark or a search for bugs'],
  [/^(sphinx\S*|mkdocs|typedoc|cargo (\S+ )?doc)\b/, 'builds documentation'],
  [/^((npm|pnpm|yarn|cargo|composer) (audit|deny|outdated)|aud|pip-audit|govulncheck)\b/, 'needs the network'],
  [
    /^cargo (\+(?!stable)|.* --target[ =]|.*[ =']-Z)|\bGO(OS|ARCH)=\w|TARGET=(?!x86_64-unknown-linux-gnu)\w+-\w+-/,
    foreign,
  ],
  [/^(cmake|ctest)\b/, "uses a build folder of CI's own"],
];

/** Why a task of this name, or this command, is CI's own business. A project's `test` script may still be one. */
export const jobOfTask = (name: string) => meaningOf(jobs, name);
export const jobOfCiJob = (file: string, id: string) => {
  const name = `${file} ${id}`;
  const job = jobOfTask(name);
  return job &&
    (isSpecialSuite(job) ||
      /^(deploy|publish|release)$/.test(id) ||
      !(/test|lint|check|\bci\b/i.test(name) || kindByName(id) === 'types')) &&
    job !== installs
    ? `its job ${job}`
    : undefined;
};
/** Other names give way to `test` or `lint` beside them, as in `lint:docs`. */
export const isSpecialSuite = (job: string) => /suite|benchmark|another/.test(job);
export const jobOfCommand = (command: string) => meaningOf(errands, command);

/** Commands that put files in place. They check nothing, so they are not named as left out. */
export const isChore = (command: string) =>
  /^(shx )?(mkdir|rm|rimraf|del(-cli)?|cp|mv|ln|chmod|touch|git config|sleep) [^|\n]*$/.test(command);

/** Commands that only look, or take away. */
export const isInert = (command: string) =>
  !/[\n>]|\|\| (?!true|:)/.test(command) &&
  /^(coverage|go (tool cover|mod|clean)|git (diff|status|log|config|fetch|restore)|chmod|sleep|rm|rimraf|lscpu|uname|df|free|nproc|date|printenv|envinfo|site|grep|test|\[+)(\s|$)|^\S+ (run )?(ls|list|info|show|tree|metadata|config|env|clean$|cache|-v$)\b|--version/.test(
    command,
  );

/** Installs that a developer has made too: of the project's dependencies, and of the toolchain and its tools. */
const usualInstall =
  /^(npm|pnpm|yarn|bun|nc?i|corepack|pip[\dx.]*|install|uv|poetry|pdm|pipenv|hatch|[nt]ox|venv|virtualenv|gem|bundle|composer|cargo|rustup|go|deno|dotnet|mix|mise|pre-commit)\b(?!.*(playwright|cypress|puppeteer|\.(tgz|whl)\b|--(working-dir|prefix|cwd)|\b(examples?|tests?)\/(?!\S*\.txt)))|^(sudo )?apt(-get)? (-\S+ )*update|^curl [^|]*\| *(ba)?sh/;

/** An install of a program that is built from these very files, and so differs from any that a developer has. */
export const installsOwn = (command: string) => /^go install( -\S+)*( \.\S*)*$|^cargo install .*--path\b/.test(command);

/** Whether a command that is left out for this reason may make something that later ones need. */
export function mayPrepare(command: string, reason: string): boolean {
  if (reason === installs) return installsOwn(command) || !usualInstall.test(command);
  if (/generat|codegen/.test(command)) return true;
  const onlyChecks = /^(\S+ ){0,2}\S*(check(?!out)|lint)[^\n>]*$/.test(command);
  return !isInert(command) && !onlyChecks && !/documentation|network|benchmark|publishes|pre-commit/.test(reason);
}

const kindsByName: Meanings<Check['kind']> = [
  [/^(build|compile)($|[^a-z])|^all$/, 'build'],
  [word('types?', 'type-?check(ing)?', 'typings?', 'typescript', 'tsc?', 'tsd', 'mypy', 'pyright', 'phpstan'), 'types'],
  [
    word(
      '\\w*lint\\w*|format(ting)?|fmt|prettier|style|cs|vet|clippy|flake8|isort|ruff|(code)?spell(ing)?|rubocop|standard',
    ),
    'lint',
  ],
  [word('(run|unit)?tests?', 'specs?', 'unit'), 'test'],
];

export const kindByName = (name: string) => meaningOf(kindsByName, name);

/** Options and variables about reports, speed, strictness or locale, with their values. */
const neutral =
  / --?(no-)?(cov|junit|report|log|colou?r|format|output|results|tb|durations|timeout|parallel|max-?workers|shuffle|allow|warn|strict|show|verbos|config(?=uration [RD])|D\S*skip|[rW])[\w.-]*(=\S*| (?!-|\S*tests?\/)\S+)?|\b(TZ|LANG|LC_\w+|(MIX|NODE|RAILS)_ENV|RUST\w+|RUBYOPT|GO(FLAGS|111MODULE)|CGO_ENABLED|(PYTHON|COVER|VIRTUALENV)\w+|\w+_(CI|LOGS?))=("[^"]*"|'[^']*'|\S*)/g;
const usualWords = new RegExp(
  `^(${[
    '.|v+|npm|pnpm|yarn|bun|node|deno|make|just|task|turbo|nx|many|cargo|nextest|go|mvnw?|gradlew?|dotnet|mix|rake|rails',
    'jest|vitest|mocha|ava|tap|py|pytest|unittest|discover|manage|rspec|phpunit|pest|coveralls|json|[cm]?[jt]s|sh|scripts?',
    '(run)?tests?(only)?|testing|specs?|unit|src|lib|internal|pkg|cmd|run|only|ci|check|verify|build|package|install|clean|cov|cover|coverage',
    'all|workspaces?|recursive|if|present|features|default|targets|bins|doc|doctest|modules|release|race|short|count|auto',
    'no|fail|(fail)?fast|locked|frozen|offline|quiet|silent|batch|mode|transfer|progress|ntp|errors|stacktrace|restore|nocapture|tags|extra|dev',
  ].join('|')})$`,
  'i',
);

/** The first part of a call that may ask for more than the usual suite: `test:db`, `--features=gpu` or `LIVE=1`. */
export const unusualIn = (call: string) =>
  ` ${call}`
    .replace(neutral, '')
    .match(/(-\S+ +(?!-))?\S+/g)
    ?.find((part) => part.match(/[a-z]+/gi)?.some((each) => !usualWords.test(each)));

/** Commands that only print, or set the shell up. */
export const isTalk = (command: string) =>
  !/GITHUB_ENV|\bgofmt -|^(echo|printf|cat) .*> *['"]?[\w.]/.test(command) &&
  /^(echo|printf|set|unset|exit|true|ls|cat|pwd|which|env|:)( [^|\n]*)?$|^(source|\.) \S*(activate|env|ENV|profile|rc)\W*$|^\S+ (\S+ )?(-*version|--help|-VV?|env|list|freeze)$|^\w+=(\S*|"?\$\(.*\)"?)$/.test(
    command,
  );

const options = (names: string) => new RegExp(`\\s(${names})(=true)?(?=\\s|$)`, 'g');
const without = (names: string) => (command: string) => command.replace(options(names), '');
const checking =
  (flag: string, ...others: string[]) =>
  (command: string) =>
    options([flag, ...others].join('|')).test(command) ? command : withFlag(command, flag);

/** A check must end by itself and leave the source alone. Every row that matches applies. */
const remedies: Meanings<(command: string) => string> = [
  [
    /./,
    without(
      '--(watch|watchAll|fix|unsafe-fixes|apply|apply-unsafe|updateSnapshot|update-snapshots?|write-changes|shard[= ]\\d\\S*|shepherd|install-types|non-interactive)',
    ),
  ],
  [/^(tsc|mocha|vitest|ava|rollup|codespell|typos)\b/, without('-w')],
  [/^(jest|vitest|ava)\b/, without('-u|--update')],
  [/^vitest\b/, (command) => command.replace(/\bvitest (watch|dev)\b/, 'vitest run')],
  // What is affected depends on a base commit that only CI knows.
  [/^nx affected\b/, (command) => command.replace(' affected', ' run-many')],
  [/^biome\b/, without('--write|--unsafe')],
  [/^(prettier|oxfmt)\b/, (command) => command.replace(options('--write|-w'), ' --check')],
  [
    /^(black|isort|ruff format|cargo (\S+ )?fmt|rustfmt|deno fmt|oxfmt)\b/,
    checking('--check', '--diff', '--check-only', '-c', '--list-different'),
  ],
  [/^(rubocop|standardrb)\b/, without('-[aA]|--auto-?correct(-all)?')],
  [/^mix format\b/, checking('--check-formatted')],
  [/^dotnet format\b/, checking('--verify-no-changes')],
  [/^(php-cs-fixer fix|rector)\b/, checking('--dry-run')],
  [/^pint\b/, checking('--test')],
  [/^dprint fmt\b/, (command) => command.replace(' fmt', ' check')],
  [/^clang-format\b/, (command) => command.replace(options('-i'), ' --dry-run --Werror')],
  [/^gotestsum\b/, (command) => `go test ${/ -- (.*)/.exec(command)?.[1] ?? './...'}`],
  // These exit with 0 whatever they find.
  [
    /\bgo fmt\b|\b(gofmt|gofumpt|goimports) -/,
    (command) =>
      `${/gofumpt|goimports/.exec(command) ?? 'gofmt'} -l${command.includes(' -s ') ? ' -s' : ''} . | (! grep .)`,
  ],
];

export const harmless = (command: string, bare: string) =>
  remedies.reduce((text, [pattern, remedy]) => (pattern.test(bare) ? remedy(text) : text), command);
