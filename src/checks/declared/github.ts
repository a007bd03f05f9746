// The steps of the GitHub Actions workflows that a pull request starts.
import { posix } from 'node:path';
import { data, Evaluator, Lexer, Parser } from '@actions/expressions';
import * as z from 'zod';
import { mapValues } from '../../collections.ts';
import { attempt } from '../../refusal.ts';
import { mayNeed } from '../check.ts';
import { type Folder, folderAt, Lines, Table, valueIn } from '../toolchains/folder.ts';
import { type CiStep, elsewhere, isPutIn, Text, type Values, withVariables } from './ci-step.ts';
import { foreign, jobOfCiJob, needsServer, unmet } from './programs.ts';
import { commandsIn, unknown } from './shell.ts';

type Context = Record<string, Values>;

const Defaults = z
  .object({ run: z.object({ 'working-directory': Text, shell: Text }) })
  .optional()
  .catch(undefined);
const common = { if: Text, uses: Text, with: Table, env: Table, 'continue-on-error': Text };
const Action = z.object({ ...common, name: Text, run: Text, shell: Text, 'working-directory': Text });
/** Steps that CI runs side by side are read in their order. */
const inTurn = (steps: unknown): unknown[] =>
  Array.isArray(steps) ? steps.flatMap((step) => (step?.parallel ? inTurn(step.parallel) : [step])) : [];
const Actions = z.preprocess(inTurn, z.array(Table.pipe(Action))).catch([]);
const Job = z.object({
  ...common,
  steps: Actions,
  defaults: Defaults,
  strategy: Table,
  services: Table,
  container: z.unknown().optional(),
  'runs-on': Lines.catch([]),
});
const Workflow = Table.pipe(z.object({ env: Table, defaults: Defaults, jobs: Table }));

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

/**
 * What an earlier step or job finds out or sets is taken to hold, as is a bound on the pull request's size. The
 * repository's settings are taken to be empty.
 */
function holds(condition: string, context: Context): boolean {
  const plain = condition
    .replace(/\$\{\{|\}\}/g, '')
    .replace(/\b(failure|cancelled)\(\)/g, 'false')
    .replace(/\bgithub\.event\.[\w.]+ *[<>]=? *\d+/g, 'true')
    .replace(/!?\benv\.(\w+)( *[!=]= *('[^']*'|[\w.]+))?(?= *(&&|\|\||\) *($|[&|])|$))/g, (whole, name: string) =>
      name in (context.env ?? {}) ? whole : 'true',
    )
    .replace(
      /\b(always|success)\(\)|\b(github\.(repository\w*|base_ref)|(needs|steps)\.[\w.-]+)( *[!=]= *('[^']*'|[\w.]+))?(?= *(&&|\|\||\)|$))/g,
      'true',
    );
  return plain.trim() === '' || evaluate(`!(${plain})`, { ...context, vars: {} })?.coerceString() !== 'true';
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
  mapValues(table, (value) => (typeof value === 'string' ? filled(value, context) : value));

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
    [typeof matrix === 'string' || typeof include === 'string' ? { unknown: true } : {}],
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

/** The inputs that those read, or that do not change what is checked. */
const harmlessInput =
  /version|cache|args|arguments|command|run|src|options|directory|token|time|attempts|retry|install/;

/** Actions that give a job no more than a developer has, or only report. */
const scaffolding =
  /checkout|cache|artifact|toolchain|(setup|install)-(node|python|uv|pdm|poetry|hatch|go|java|gradle|php|ruby|dotnet|deno|bun|beam|elixir|rust|just|task|action)\b|action-setup|pnpm\/setup|upload-sarif|(composer|npm)-install|harden-runner|codecov|coveralls|alls-green|paths-filter|changed-files|mise-action|wrapper-validation|problem-matcher/i;
const portable = /^(np[mx]|pnpm|yarn|bun|deno|cargo|go|python3?|pytest|tox|bundle|dotnet|mvn) /;
const optionalSecret = /secrets\.(GITHUB_TOKEN|\w*(CODECOV|COVERALLS|TURBO|NX_|GRADLE|DEVELOCITY|SONAR)\w*)/gi;

interface Scope {
  root: Folder;
  source: string;
  context: Context;
  /** The variables as they are written. */
  env: Values;
  /** Those that are there to be put into the workflow's text, and not for programs to read. */
  constants: string[];
  defaults?: z.infer<typeof Defaults>;
  obstacle?: string;
  /** The system that the job runs on, if it is read as though on Linux. */
  system?: string;
  /** Why all of the job's checks are guesses. */
  doubt?: string;
  depth: number;
}

const defaultsOf = (inputs: unknown) => mapValues(Table.parse(inputs), (input) => Table.parse(input).default);

/** Why the rest of a job cannot run here, once this step has. */
function afterEffect({ uses, run, with: inputs }: z.infer<typeof Action>, context: Context): string | undefined {
  const text = filled(`${uses} ${Text.parse(inputs.toolchain)}\n${run}`, context);
  if (/^\S*toolchain.*(nightly|miri)|rustup (default|override set) \S*nightly/.test(text)) return foreign;
  if (/download-artifact/.test(uses)) return 'needs what another job built';
  return /[^&]&\s*$/m.test(run) ? needsServer : undefined;
}

function actionSteps(actions: z.infer<typeof Actions>, scope: Scope): CiStep[] {
  const { root, source, defaults, system } = scope;
  const home = actions.find((action) => /checkout/.test(action.uses) && !action.with.repository)?.with.path;
  let { obstacle } = scope;
  return actions.flatMap((action): CiStep[] => {
    const written = { ...scope.env, ...action.env };
    const env = filledTable(written, scope.context);
    const context = { ...scope.context, env };
    const isDue = holds(action.if, context);
    const inputs = filledTable(action.with, context);
    const texts = mapValues(inputs, (value) => Text.parse(value));
    const fetches = /checkout/.test(action.uses) && /^(?!.*github\.)./.test(Text.parse(action.with.repository));
    const script = action.run || wrappers.find(([pattern]) => pattern.test(action.uses))?.[1](texts);
    const blocked = isDue ? obstacle : unmet;
    if (isDue) obstacle ??= fetches && !texts.path ? 'works on another repository' : afterEffect(action, context);
    if (/^[.$]\//.test(action.uses) && scope.depth < 3) {
      const file =
        ['yml', 'yaml'].map((ending) => posix.join(action.uses.slice(2), `action.${ending}`)).find(root.text) ?? '';
      const inner = { ...context, inputs: { ...defaultsOf(valueIn(root, file, 'inputs')), ...inputs } };
      const steps = Actions.parse(valueIn(root, file, 'runs', 'steps'));
      const within = { ...scope, context: inner, env: written, obstacle: blocked, depth: scope.depth + 1 };
      if (steps.length > 0) return actionSteps(steps, within);
    }
    if (!script) {
      const text = action.uses.replace(/@.*/, '');
      const isSetUp = !text || (scaffolding.test(text) && !fetches);
      return isSetUp
        ? []
        : [{ source, folder: root, text, obstacle: isDue ? 'is an action, which only GitHub runs' : unmet }];
    }

    const own =
      (/secrets\./.test(JSON.stringify([script, written]).replace(optionalSecret, '')) && 'needs a secret') ||
      (filled(action['continue-on-error'], context) === 'true' && 'may fail in CI too') ||
      (!/^(bash|sh|$)/.test(filled(action.shell || (defaults?.run.shell ?? ''), context)) && 'is not for bash') ||
      (system && !commandsIn(script).every((each) => portable.test(each)) && `runs on ${system}`);
    const path =
      action['working-directory'] ||
      texts['working-directory'] ||
      (action.run && defaults?.run['working-directory']) ||
      '.';
    const settable = Object.keys(env).filter((name) => name in action.env || !scope.constants.includes(name));
    const title = (script.trim().includes('\n') && action.name) || script.replace(/^\s*#.*/gm, '');
    const step = withVariables(filled(script, context), env, settable);
    const lost = Object.keys(inputs).find((name) => !action.run && !harmlessInput.test(name));
    const doubt = system
      ? `${mayNeed} ${system}, where CI runs it`
      : lost
        ? `its action is also given ${lost}`
        : (step.doubt ?? scope.doubt);
    const folder = folderAt(root, filled(home ? path.replace(Text.parse(home), '.') : path, context));
    return [
      {
        ...step,
        title,
        doubt,
        source,
        folder,
        obstacle: (blocked === needsServer ? own || blocked : blocked || own) || undefined,
      },
    ];
  });
}

/** A workflow that uses no Linux, and is not named for another system, has mostly just picked one. */
const hasPickedSystem = (root: Folder, source: string) =>
  /windows|macos/i.test(root.text(source)) &&
  !/ubuntu|linux/i.test(root.text(source)) &&
  !/win|mac|osx|ios|apple/i.test(source);

function workflowJobs(root: Folder, source: string, given: Values = {}, depth = 0, outer?: string): CiStep[][] {
  const workflow = Workflow.parse(valueIn(root, source));
  const inputs = { ...defaultsOf(valueIn(root, source, 'on', 'workflow_call', 'inputs')), ...given };
  return Object.entries(workflow.jobs).flatMap(([id, written]) => {
    const job = Job.parse(Table.parse(written));
    const rows = combinations(job.strategy.matrix);
    return (rows.length > 0 ? rows : [{ unknown: true }]).flatMap((matrix): CiStep[][] => {
      const context = { matrix, inputs };
      const onPush = { ...context, github: { event_name: 'push', ref: 'refs/heads/topic' } };
      const blocked = outer ?? (holds(job.if, context) || holds(job.if, onPush) ? undefined : unmet);
      if (job.uses) {
        const called =
          job.uses.startsWith('./') && depth < 3
            ? workflowJobs(root, posix.normalize(job.uses), filledTable(job.with, context), depth + 1, blocked)
            : [];
        const text = job.uses.replace(/@.*/, '');
        return called.length > 0 ? called : [[{ source, folder: root, text, obstacle: blocked ?? elsewhere }]];
      }
      const machine = filled(job['runs-on'].join(), context);
      const system = /windows/i.test(machine) ? 'Windows' : /macos/i.test(machine) ? 'macOS' : undefined;
      const obstacle =
        blocked ||
        jobOfCiJob(posix.basename(source), id) ||
        (system && !hasPickedSystem(root, source) && `runs on ${system}`) ||
        (filled(job['continue-on-error'], context) === 'true' && 'may fail in CI too') ||
        (Object.keys(job.services).length > 0 && needsServer);
      const env = { ...workflow.env, ...job.env };
      const constants = Object.keys(workflow.env).filter(
        (name) => !(name in job.env) && !/^TOX_?ENV$/.test(name) && isPutIn(name, root.text(source)),
      );
      const defaults = job.defaults ?? workflow.defaults;
      const scope = { root, source, context, env, constants, system, defaults, depth };
      const doubt = holds(job.if, context) ? undefined : 'CI runs it on a push, but not on a pull request';
      const steps = actionSteps(job.steps, { ...scope, doubt, obstacle: obstacle || undefined });
      const image = filled(Text.parse(Table.parse(job.container).image ?? job.container), context);
      const isPlain = obstacle || /^((node|python|golang|rust|ruby|php|elixir)(:|$)|$)/.test(image);
      return [
        isPlain ? steps : [{ source, folder: root, text: image, obstacle: 'is an image that CI runs in' }, ...steps],
      ];
    });
  });
}

export function githubJobs(root: Folder): CiStep[][] {
  const files = (folderAt(root, '.github/workflows')?.files ?? []).filter((name) => /\.ya?ml$/.test(name));
  // Where several run the same suite, the main workflow's way of running it is kept.
  const rank = (name: string) =>
    /^(ci|tests?|main|build|lint|checks?)\.ya?ml/.test(name) ? 0 : /test|ci/.test(name) ? name.length : 100;
  const sources = files
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b))
    .map((name) => `.github/workflows/${name}`)
    .sort((a, b) => Number(hasPickedSystem(root, a)) - Number(hasPickedSystem(root, b)));
  const trigger = (source: string, event: string) => {
    const on = valueIn(root, source, 'on');
    const events = Table.parse(on);
    return Lines.parse(on).includes(event) || event in events ? Table.parse(events[event]) : undefined;
  };
  const onChanges = (source: string) => {
    const [pull, push] = [trigger(source, 'pull_request') ?? trigger(source, 'merge_group'), trigger(source, 'push')];
    if (pull) return !pull.types || Lines.parse(pull.types).some((type) => /synchronize|checks_requested/.test(type));
    return push && (push.branches ? Lines.parse(push.branches).some((name) => name.startsWith('*')) : !push.tags);
  };
  const chosen = sources.some(onChanges)
    ? sources.filter(onChanges)
    : sources.filter((source) => trigger(source, 'push')?.branches);
  return sources.flatMap((source) => {
    if (chosen.includes(source)) return workflowJobs(root, source);
    const onSome = trigger(source, 'pull_request') ?? trigger(source, 'pull_request_target');
    return onSome ? [[{ source, folder: root, text: posix.basename(source), obstacle: unmet }]] : [];
  });
}
