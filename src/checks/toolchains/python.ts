import { existsSync } from 'node:fs';
import { delimiter, join, posix } from 'node:path';
import { platform } from '../../platform.ts';
import { environmentsIn } from '../../workspace/files/environments.ts';
import { posixRelative } from '../../workspace/files/paths.ts';
import { bare, settingsOf, withFlag } from '../declared/shell.ts';
import { type Folder, subfolder, upwards, valueIn } from './folder.ts';
import type { Toolchain } from './toolchain.ts';

const manifests = [
  'pyproject.toml',
  'setup.py',
  'setup.cfg',
  'tox.ini',
  'pytest.ini',
  'requirements.txt',
  'Pipfile',
  'manage.py',
  'noxfile.py',
];
const isTestFile = (name: string) => /^test.*\.py$|_test\.py$/.test(name);

function testFolder(folder: Folder): Folder | undefined {
  const name = ['tests', 'test'].find((each) => folder.folders.includes(each));
  return name === undefined ? undefined : subfolder(folder, name);
}

function testFiles(folder: Folder, depth: number): { folder: Folder; name: string }[] {
  const own = folder.files.filter(isTestFile).map((name) => ({ folder, name }));
  if (own.length > 0 || depth === 0) return own;
  const below = folder.folders.filter((name) => /^[a-z]\w*$/i.test(name) && !/^(node_modules|v?env)$/.test(name));
  const inner = below.slice(0, 12).map((name) => subfolder(folder, name));
  return inner.filter((each) => !each.has('pyproject.toml', 'setup.py')).flatMap((each) => testFiles(each, depth - 1));
}

/** The project's virtual environment, relative to `folder`, if it has been made. */
export function environmentOf(folder: Folder): string | undefined {
  const [nearest] = upwards(folder).flatMap(({ absolute }) => environmentsIn(absolute));
  return nearest && posixRelative(folder.absolute, nearest);
}

function installedIn(folder: Folder, environment: string | undefined, program: string): boolean {
  const { scripts, ending } = platform().python;
  return !!environment && existsSync(join(folder.absolute, environment, scripts, program + ending));
}

function declaresPytest(folder: Folder): boolean {
  const declarations = folder.files.filter((name) => manifests.includes(name) || /requirements.*\.txt$/.test(name));
  return folder.has('pytest.ini', 'conftest.py') || declarations.some((name) => /pytest/.test(folder.text(name)));
}

function testArguments(folder: Folder, pytestInstalled: boolean): string | undefined {
  const home = testFolder(folder);
  const files = [...testFiles(folder, 0), ...testFiles(home ?? folder, 3)].slice(0, 20);
  const declared = declaresPytest(folder);
  const script = ['runtests.py', 'tests/runtests.py'].find((name) => /django/i.test(folder.text(name)));
  if (!declared && (script || folder.has('manage.py'))) return script ?? 'manage.py test -v 2';
  if (files.length === 0 && !(declared && home)) return undefined;
  // unittest silently passes over plain test functions, and over folders that are not packages.
  const suitsUnittest = files.every(({ folder, name }) => {
    const text = folder.text(name);
    return (
      (folder === home || !folder.parent || folder.has('__init__.py', ...manifests)) &&
      /\bunittest\b/.test(text) &&
      !/\bpytest\b|^(async )?def test/m.test(text)
    );
  });
  // -r only lengthens the closing summary, which then names the tests that passed.
  if (declared || pytestInstalled || !suitsUnittest) return '-m pytest -rfEp';
  const start = home && !home.has('__init__.py') ? ` -s ${posix.basename(home.path)}` : '';
  return `-m unittest discover -v${start}`;
}

/** With the code under src/, tests would otherwise import nothing, or an installed copy that the change never reaches. */
function importPath(folder: Folder): string {
  const compiled =
    folder.has('Cargo.toml', 'CMakeLists.txt', 'meson.build') || folder.text('setup.py').includes('Extension(');
  const srcLayout = folder.has('src') && !subfolder(folder, 'src').has('__init__.py');
  return srcLayout && !compiled ? `PYTHONPATH="src${delimiter}$PYTHONPATH" ` : '';
}

function toolsOf(folder: Folder) {
  const environment = environmentOf(folder);
  const poetry = !environment && upwards(folder).some((each) => each.has('poetry.lock'));
  const launcher = poetry ? 'poetry run ' : '';
  const { program, scripts: bin } = platform().python;
  const system = poetry ? `${launcher}python` : program;
  return {
    has: (name: string) => installedIn(folder, environment, name),
    program: (name: string) => (installedIn(folder, environment, name) ? `${environment}/${bin}/` : launcher) + name,
    interpreter: importPath(folder) + (environment ? `${environment}/${bin}/python` : system),
  };
}

/** Options that only write reports, through plug-ins that CI alone may have. */
const reporting = /\s--(cov(?!-fail)[\w-]*|junit-?xml)(=\S*| (?!-|tests?\b)\S+)?/g;

const configures = (folder: Folder, ...keys: string[]) =>
  valueIn(folder, 'pyproject.toml', 'tool', ...keys) !== undefined;
const ruffFixes = (folder: Folder) =>
  /^fix *= *true/m.test(['ruff.toml', '.ruff.toml', 'pyproject.toml'].map(folder.text).join('\n'));

export const python: Toolchain = {
  name: 'python',
  language: 'Python',
  isPackage: (folder) =>
    folder.has(...manifests) ||
    (!folder.parent && [folder, testFolder(folder)].some((each) => each?.files.some(isTestFile))),
  programs: {
    test: /^(py\.?test|unittest|doctest|nose2|stestr run|(manage\.py|django(-admin)?) test|run_?tests\.py)(\s|$)/,
    types: /^(mypy|(based)?pyright|ty check|pyrefly check|mypy\.stubtest)(\s|$)/,
    lint: /^(ruff|flake8|pylint|black|isort|pycodestyle|pyflakes|pydocstyle|bandit|codespell|yamllint|manage\.py (check|makemigrations.* --check))(\s|$)/,
  },
  // CI's launchers would make an environment. The project's own is used instead.
  adapt(command, folder) {
    const { program, interpreter } = toolsOf(folder);
    const [name = '', rest = ''] = bare(command).split(/(?=\s)(.*)/s);
    const script = name.endsWith('.py') && command.split(/\s/).find((word) => word.endsWith(name));
    const adapted = () => {
      if (/^py\.?test$/.test(name))
        return withFlag(
          `${interpreter} -m pytest${rest.includes('fail-under') ? rest : rest.replace(reporting, '')}`,
          '-rfEp',
        );
      if (name === 'ruff' && /^ check/.test(rest) && ruffFixes(folder))
        return withFlag(program(name) + rest, '--no-fix');
      if (name === 'unittest') return withFlag(`${interpreter} -m unittest${rest}`, '-v');
      if (/^(doctest|django|mypy\.stubtest)$/.test(name)) return `${interpreter} -m ${name}${rest}`;
      return script ? `${interpreter} ${script}${rest}` : program(name) + rest;
    };
    return settingsOf(command) + adapted();
  },
  declared(folder) {
    if (folder.has('tox.ini', 'tox.toml') || configures(folder, 'tox')) return { test: 'tox' };
    if (folder.has('noxfile.py')) return { test: 'nox' };
    return configures(folder, 'hatch', 'envs') || folder.has('hatch.toml')
      ? { test: 'hatch run test', types: 'hatch run types:check', lint: 'hatch run lint' }
      : {};
  },
  guess(folder) {
    const { has, program, interpreter } = toolsOf(folder);
    const test = testArguments(folder, has('pytest'));
    const ruff = folder.has('ruff.toml', '.ruff.toml') || configures(folder, 'ruff');
    const mypySettings = ['mypy.ini', '.mypy.ini', 'setup.cfg'].map(folder.text).join('\n');
    const mypy = configures(folder, 'mypy') || mypySettings.includes('[mypy]');
    const mypyKnowsFiles =
      ['files', 'packages', 'modules'].some((key) => configures(folder, 'mypy', key)) ||
      /^\[mypy\][^[]*^(files|packages|modules)\s*=/m.test(mypySettings);
    return {
      test: test && `${interpreter} ${test}`,
      types: mypy ? `${program('mypy')}${mypyKnowsFiles ? '' : folder.has('src') ? ' src' : ' .'}` : undefined,
      lint: ruff ? `${program('ruff')} check --no-fix` : undefined,
    };
  },
  // Ruff descends into nested projects with their own settings; each has its own tests and types.
  includes: (_outer, _inner, kind) => kind === 'lint',
};
