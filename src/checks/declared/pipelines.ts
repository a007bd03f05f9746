// The steps that CI runs on a pull request: GitHub Actions' or, failing those, GitLab's.

import { posix } from 'node:path';
import { data, Evaluator, Lexer, Parser } from '@actions/expressions';
import * as z from 'zod';
import { attempt } from '../../refusal.ts';
import { type Folder, folderAt, Lines, Table, valueIn } from '../toolchains/folder.ts';
import { foreign, jobOfCiJob } from './programs.ts';
import { assignments, type Step, unknown } from './shell.ts';

export interface CiStep extends Step {
  source: string;
}

type Values = Record<string, unknown>;
type Context = Record<string, Values>;

const Text = z.union([z.string(), z.number(), z.boolean()]).transform(String).catch('');
const Defaults = z
  .object({ run: z.object({ 'working-directory': Text, shell: Text }) })
  .optional()
  .catch(undefined);
const common = { if: Text, uses: Text, with: Table, env: Table, 'continue-on-error': Text };
const Action = z.object({ ...common, run: Text, shell: Text, 'working-directory': Text });
const Actions = z.array(Action).catch([]);
const Job = z.object({
  ...common,
  steps: Actions,
  defaults: Defaults,
  strategy: Table,
  services: Table,
  'runs-on': Lines.catch([]),
});
const Workflow = z.object({ on: z.unknown(), env: Table, defaults: Defaults, jobs: z.record(z.string(), Job) });

const pullRequest = {
  event_name: 'pull_request',
  ref: 'refs/pull/1/merge',
  workspace: '.',
  event: { action: 'synchronize', pull_request: { draft: false, head: { repo: { full_name: 'fork', fork: true } } } },
};

/** An expression's value on a pull request, if it does not depend on what happens in CI. */
function evaluate(expression: string, context: Context): data.ExpressionData | undefined {
  const values = { github: pullRequest, runner: { os: 'Linux', arch: 'X64' }, ...context };
  return attempt(() => {
    const tree = new Parser(new Lexer(expression).lex().tokens, Object.keys(values), []).parse();
    return new Evaluator(tree, JSON.parse(JSON.stringify(values), data.reviver)).evaluate();
  });
}

/** A condition on something that only CI finds out. It is taken to hold. */
const isOpen = (condition: string) => /\b(steps\.[\w-]+\.outputs|vars|secrets)\./.test(condition);

function holds(condition: string, context: Context): boolean {
  const plain = condition
    .replace(/\$\{\{|\}\}/g, '')
    .replace(/\b(failure|cancelled)\(\)/g, 'false')
    .replace(
      /\b(always|success)\(\)|\b(github\.(repository\w*|base_ref)|(needs|steps|vars)\.[\w.-]+)( *[!=]= *('[^']*'|[\w.]+))?(?= *(&&|\|\||\)|$))/g,
      'true',
    );
  return plain.trim() === '' || evaluate(`!(${plain})`, context)?.coerceString() !== 'true';
}

function filled(text: string, context: Context): string {
  return text.replace(/\$\{\{(.*?)\}\}/gs, (_, expression: string) => {
    const varies =
      /\b(github\.(?!workspace|event_name)|runner\.(?!os))/.test(expression) ||
      (/matrix\./.test(expression) && context.matrix?.unknown);
    return (varies ? undefined : evaluate(expression, context)?.coerceString()) ?? unknown(expression);
  });
}

const filledTable = (table: Values, context: Context) =>
  Object.fromEntries(
    Object.entries(table).map(([name, value]) => [name, typeof value === 'string' ? filled(value, context) : value]),
  );

function combinations(matrix: unknown): Values[] {
  const { include, exclude, ...axes } = Table.parse(matrix);
  const Rows = z.array(Table).catch([]);
  const agrees = (row: Values, other: Values) =>
    Object.keys(other).every((key) => !(key in axes) || JSON.stringify(row[key]) === JSON.stringify(other[key]));
  const product = Object.entries(axes).reduce<Values[]>(
    (rows, [key, values]) =>
      rows
        .flatMap((row) => (Array.isArray(values) ? values : [unknown(key)]).map((value) => ({ ...row, [key]: value })))
        .slice(0, 256),
    [typeof matrix === 'string' ? { unknown: true } : {}],
  );
  const rows =
    Object.keys(axes).length === 0 && Array.isArray(include)
      ? []
      : product.filter((row) => !Rows.parse(exclude).some((other) => agrees(row, other)));
  const extended = rows.map((row) =>
    Object.assign({}, ...Rows.parse(include).filter((other) => agrees(row, other)), row),
  );
  return [...extended, ...Rows.parse(include).filter((other) => !rows.some((row) => agrees(row, other)))];
}

/** Actions that only wrap a command. */
const wrappers: [RegExp, (inputs: Record<string, string | undefined>) => string | undefined][] = [
  [/golangci-lint-action/, ({ args = '' }) => `golangci-lint run ${args}`],
  [/staticcheck-action/, () => 'staticcheck ./...'],
  [/^pre-commit\/action|prek-action/, ({ extra_args = '' }) => `pre-commit run ${extra_args}`],
  [/ruff-action/, ({ args = 'check', src = '' }) => `ruff ${args} ${src}`],
  [/^psf\/black/, ({ options = '', src = '.' }) => `black ${options} ${src}`],
  [/^crate-ci\/typos/, () => 'typos'],
  [/^actions-rs\/(cargo|clippy)|rs-cargo/, ({ command = 'clippy', args = '' }) => `cargo ${command} ${args}`],
  [
    /gradle-build-action|setup-gradle/,
    (inputs) => inputs.arguments && `./gradlew ${inputs.arguments.replaceAll('\n', ' ')}`,
  ],
  [/retry|xvfb|headless|wrap/, ({ command, run }) => command ?? run],
];

const scaffolding =
  /checkout|setup|cache|artifact|toolchain|install|harden-runner|codecov|coveralls|alls-green|paths-filter|changed-files|mise-action|wrapper-validation|problem-matcher/i;
const optionalSecret = /secrets\.(GITHUB_TOKEN|\w*(CODECOV|COVERALLS|TURBO|NX_|GRADLE|DEVELOCITY|SONAR)\w*)/gi;
/** Variables about CI's own machine, logs and tools. */
const ciSetting =
  /COLOR|VERSION|CACHE|BACKTRACE|INCREMENTAL|TELEMETRY|TOKEN|WRAPPER|TOOLCHAIN|NOLOGO|COVERAGE|DOWNLOAD|RETRY|ACTION|_(DIR|OPTS|ARGS)$|^(CI|SKIP|COLUMNS|CC|CXX|PATH|HOME|TERM|OS|PYTHON|NODE_OPTIONS|GOPATH|GOPROXY|\w+_HOME)$|^(PIP|UV|GH|GIT|GITHUB|HUSKY|RUSTUP|CARGO|BUNDLE|TURBO|NX|DOTNET)(_|$)/;

const isPutIn = (name: string, text: string) =>
  new RegExp(`(\\$\\{?|\\benv\\.)${name.replace(/\W/g, '.')}\\b`).test(text);

const isOfOneRow = (name: string, written: unknown) => name !== 'TOXENV' && Text.parse(written).includes('${{');

/** A step's text with its variables put in, and the settings that its programs may read. */
function withVariables(script: string, variables: Values, settable: Values): Omit<Step, 'folder'> {
  const text = script.replace(/\$\{([a-z_]\w*)\}|\$([a-z_]\w*)/gi, (whole, braced?: string, plain?: string) => {
    const name = braced ?? plain ?? '';
    if (/^(GITHUB_WORKSPACE|CI_PROJECT_DIR)$/.test(name)) return '.';
    return name in variables
      ? Text.parse(variables[name])
      : /^(PWD|HOME|PATH|PYTHONPATH)$/.test(name)
        ? whole
        : unknown(name);
  });
  const pairs = Object.keys(settable)
    .filter((name) => /^\w+$/.test(name) && !ciSetting.test(name) && !isPutIn(name, script))
    .map((name): [string, string] => [name, Text.parse(variables[name])])
    .filter(([, value]) => value !== '');
  const kept = pairs.filter(([name, value]) => !/[‹$\n]/.test(value) && !isOfOneRow(name, settable[name]));
  const [dropped] = pairs.find((pair) => !kept.includes(pair)) ?? [];
  return { text, settings: assignments(kept), doubt: dropped && `CI also sets ${dropped}` };
}

interface Scope {
  root: Folder;
  source: string;
  context: Context;
  /** The variables as they are written. */
  env: Values;
  defaults?: z.infer<typeof Defaults>;
  obstacle?: string;
  depth: number;
}

const defaultsOf = (inputs: unknown) =>
  Object.fromEntries(Object.entries(Table.parse(inputs)).map(([name, input]) => [name, Table.parse(input).default]));

function actionSteps(actions: z.infer<typeof Actions>, scope: Scope): CiStep[] {
  const { root, source, defaults } = scope;
  let { obstacle } = scope;
  return actions.flatMap((action): CiStep[] => {
    const written = { ...scope.env, ...action.env };
    const env = filledTable(written, scope.context);
    const context = { ...scope.context, env };
    if (!holds(action.if, context)) return [];
    const inputs = filledTable(action.with, context);
    const texts = Object.fromEntries(Object.entries(inputs).map(([name, value]) => [name, Text.parse(value)]));
    if (
      /checkout/.test(action.uses) &&
      action.with.repository &&
      !action.with.path &&
      !/github\./.test(Text.parse(action.with.repository))
    )
      obstacle ??= 'works on another repository';
    if (/toolchain/.test(action.uses) && /nightly|miri/.test(action.uses + texts.toolchain)) obstacle ??= foreign;
    if (/download-artifact/.test(action.uses)) obstacle ??= 'needs what another job built';
    if (action.uses.startsWith('./') && scope.depth < 3) {
      const file = ['yml', 'yaml'].map((ending) => posix.join(action.uses, `action.${ending}`)).find(root.text) ?? '';
      const inner = { ...context, inputs: { ...defaultsOf(valueIn(root, file, 'inputs')), ...inputs } };
      const steps = Actions.parse(valueIn(root, file, 'runs', 'steps'));
      if (steps.length > 0)
        return actionSteps(steps, { ...scope, context: inner, env: written, obstacle, depth: scope.depth + 1 });
    }
    const script = action.run || wrappers.find(([pattern]) => pattern.test(action.uses))?.[1](texts);
    if (!script)
      return scaffolding.test(action.uses) || !action.uses
        ? []
        : [
            {
              source,
              folder: root,
              text: action.uses.replace(/@.*/, ''),
              obstacle: 'is an action, which only GitHub runs',
            },
          ];

    const own =
      (/secrets\./.test(JSON.stringify([script, written]).replace(optionalSecret, '')) && 'needs a secret') ||
      (filled(action['continue-on-error'], context) === 'true' && 'may fail in CI too') ||
      (!/^(bash|sh|$)/.test(action.shell || (defaults?.run.shell ?? '')) && 'is not for bash');
    const path =
      action['working-directory'] ||
      texts['working-directory'] ||
      (action.run && defaults?.run['working-directory']) ||
      '.';
    const settable = Object.fromEntries(
      Object.entries(written).filter(([name]) => name === 'TOXENV' || !isPutIn(name, root.text(source))),
    );
    const step = {
      source,
      folder: folderAt(root, filled(path, context)),
      ...withVariables(filled(script, context), env, settable),
      ...(isOpen(action.if) && { doubt: 'CI runs it only on a condition' }),
      obstacle: obstacle ?? (own || undefined),
    };
    if (/rustup default \S*nightly/.test(step.text)) obstacle ??= foreign;
    if (/[^&]&\s*$/m.test(script)) obstacle ??= 'needs a server that CI starts';
    return [step];
  });
}

function workflowJobs(root: Folder, source: string, given: Values = {}, depth = 0): CiStep[][] {
  const workflow = Workflow.safeParse(valueIn(root, source)).data;
  const inputs = { ...defaultsOf(valueIn(root, source, 'on', 'workflow_call', 'inputs')), ...given };
  return Object.entries(workflow?.jobs ?? {}).flatMap(([id, job]) =>
    combinations(job.strategy.matrix).flatMap((matrix): CiStep[][] => {
      const context = { matrix, inputs };
      if (
        !holds(job.if, context) &&
        !holds(job.if, { ...context, github: { event_name: 'push', ref: 'refs/heads/topic' } })
      )
        return [];
      if (job.uses.startsWith('./') && depth < 3)
        return workflowJobs(root, posix.normalize(job.uses), filledTable(job.with, context), depth + 1);
      if (job.uses) return [[{ source, folder: root, text: job.uses.replace(/@.*/, ''), obstacle: elsewhere }]];
      const system = /windows|macos/i.exec(filled(job['runs-on'].join(), context))?.[0];
      const obstacle =
        jobOfCiJob(posix.basename(source), id) ||
        (system && `runs on ${/^w/i.test(system) ? 'Windows' : 'macOS'}`) ||
        (Object.keys(job.services).length > 0 && 'needs a server that CI starts') ||
        (filled(job['continue-on-error'], context) === 'true' && 'may fail in CI too');
      const scope = {
        root,
        source,
        context,
        env: { ...workflow?.env, ...job.env },
        defaults: job.defaults ?? workflow?.defaults,
      };
      return [actionSteps(job.steps, { ...scope, obstacle: obstacle || undefined, depth })];
    }),
  );
}

export const elsewhere = 'is declared in another repository';

function githubJobs(root: Folder): CiStep[][] {
  const files = (folderAt(root, '.github/workflows')?.files ?? []).filter((name) => /\.ya?ml$/.test(name));
  // Where several run the same suite, the main workflow's way of running it is kept.
  const rank = (name: string) =>
    /^(ci|tests?|main|build|lint|checks?)\.ya?ml/.test(name) ? 0 : /test|ci/.test(name) ? name.length : 100;
  const sources = files
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b))
    .map((name) => `.github/workflows/${name}`);
  const trigger = (source: string, event: string) => {
    const on = valueIn(root, source, 'on');
    return Lines.parse(on).includes(event) || event in Table.parse(on)
      ? Table.parse(Table.parse(on)[event])
      : undefined;
  };
  const onChanges = (source: string) => {
    const [pull, push] = [trigger(source, 'pull_request') ?? trigger(source, 'merge_group'), trigger(source, 'push')];
    if (pull) return !pull.types || Lines.parse(pull.types).some((type) => /synchronize|checks_requested/.test(type));
    return (
      push && !push.tags && (!push.branches || Lines.parse(push.branches).some((branch) => branch.startsWith('*')))
    );
  };
  const chosen = sources.some(onChanges)
    ? sources.filter(onChanges)
    : sources.filter((source) => trigger(source, 'push')?.branches);
  return chosen.flatMap((source) => workflowJobs(root, source));
}

function gitlabSteps(root: Folder, source = '.gitlab-ci.yml'): CiStep[] {
  const Include = z.union([z.string(), z.object({ local: z.string() }).transform(({ local }) => local)]).catch('');
  const included = [valueIn(root, source, 'include') ?? []]
    .flat()
    .map((each) => Include.parse(each).replace(/^\//, ''));
  const file: Values = Object.assign(
    {},
    ...[...included.filter(root.text), source].map((name) => Table.parse(valueIn(root, name))),
  );
  const inherited = (name: string, depth = 0): Values => {
    const own = Table.parse(file[name]);
    return Object.assign(
      {},
      ...(depth < 5 ? Lines.parse(own.extends) : []).map((parent) => inherited(parent, depth + 1)),
      own,
    );
  };
  const steps = Object.keys(file).flatMap((name): CiStep[] => {
    const job = inherited(name);
    const when = JSON.stringify([job.only, job.rules]);
    const afterMerge =
      /tags|_TAG|schedule|main|master|DEFAULT_BRANCH/.test(when) && !/merge_request|branches|never/i.test(when);
    if (name.startsWith('.') || !job.script || job.when === 'manual' || afterMerge) return [];
    const variables = { ...Table.parse(file.variables), ...Table.parse(job.variables) };
    const obstacle =
      ((job.environment || /deploy|release|publish/.test(Text.parse(job.stage))) && 'publishes or deploys') ||
      (job.secrets && 'needs a secret') ||
      ((job.services ?? file.services) && 'needs a server that CI starts') ||
      (job.allow_failure === true && 'may fail in CI too');
    const script = Lines.parse([job.before_script, job.script]).join('\n');
    return [
      {
        source,
        folder: root,
        ...withVariables(script, variables, variables),
        obstacle: Text.parse(obstacle || '') || undefined,
      },
    ];
  });
  return included.every(root.text) ? steps : [...steps, { source, folder: root, text: 'include', obstacle: elsewhere }];
}

/** Each job's steps, in order. */
export function ciJobs(root: Folder): CiStep[][] {
  const github = githubJobs(root);
  const gitlab = github.flat().some(({ obstacle }) => !obstacle) ? [] : gitlabSteps(root);
  const jobs = [...github, ...gitlab.map((step) => [step])];
  // Most of a matrix's rows run the same commands.
  const keys = jobs.map((steps) => JSON.stringify(steps.map((step) => ({ ...step, folder: step.folder?.path }))));
  return jobs.filter((_, index) => keys.indexOf(keys[index] ?? '') === index);
}
