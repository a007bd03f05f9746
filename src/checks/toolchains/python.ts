import { existsSync } from 'node:fs';
import { delimiter, join, posix } from 'node:path';
import { type Folder, subfolder, tomlValue, upwards } from './folder.ts';
import type { Toolchain } from './toolchain.ts';

const windows = process.platform === 'win32';
const bin = windows ? 'Scripts' : 'bin';
const manifests = ['pyproject.toml', 'setup.py', 'setup.cfg', 'tox.ini', 'pytest.ini', 'requirements.txt', 'Pipfile'];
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

/** The project's virtual environment, relative to `folder`. For uv, where `uv sync` would put it: `uv run` might fetch. */
function environmentOf(folder: Folder): string | undefined {
  for (const each of upwards(folder)) {
    const made = ['.venv', 'venv', 'env'].find((name) => each.has(name) && each.text(`${name}/pyvenv.cfg`) !== '');
    const name = made ?? (each.has('uv.lock') ? '.venv' : undefined);
    if (name) return posix.relative(folder.path, posix.join(each.path, name));
  }
  return undefined;
}

function installedIn(folder: Folder, environment: string | undefined, program: string): boolean {
  return !!environment && existsSync(join(folder.absolute, environment, bin, windows ? `${program}.exe` : program));
}

function declaresPytest(folder: Folder): boolean {
  const declarations = folder.files.filter((name) => manifests.includes(name) || /requirements.*\.txt$/.test(name));
  return folder.has('pytest.ini', 'conftest.py') || declarations.some((name) => /pytest/.test(folder.text(name)));
}

function testArguments(folder: Folder, pytestInstalled: boolean): string | undefined {
  const home = testFolder(folder);
  const files = [...testFiles(folder, 0), ...testFiles(home ?? folder, 3)].slice(0, 20);
  const declared = declaresPytest(folder);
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
  if (declared || pytestInstalled || !suitsUnittest) return 'pytest -rfEp';
  const start = home && !home.has('__init__.py') ? ` -s ${posix.basename(home.path)}` : '';
  return `unittest discover -v${start}`;
}

/** With the code under src/, tests would otherwise import nothing, or an installed copy that the change never reaches. */
function importPath(folder: Folder): string {
  const compiled =
    folder.has('Cargo.toml', 'CMakeLists.txt', 'meson.build') || folder.text('setup.py').includes('Extension(');
  const srcLayout = folder.has('src') && !subfolder(folder, 'src').has('__init__.py');
  return srcLayout && !compiled ? `PYTHONPATH="src${delimiter}$PYTHONPATH" ` : '';
}

export const python: Toolchain = {
  name: 'python',
  language: 'Python',
  isPackage: (folder) =>
    folder.has(...manifests) ||
    (!folder.parent && [folder, testFolder(folder)].some((each) => each?.files.some(isTestFile))),
  commands(folder) {
    const environment = environmentOf(folder);
    const poetry = !environment && upwards(folder).some((each) => each.has('poetry.lock'));
    const launcher = poetry ? 'poetry run ' : '';
    const program = (name: string) =>
      installedIn(folder, environment, name) ? `${environment}/${bin}/${name}` : `${launcher}${name}`;
    const system = windows || poetry ? `${launcher}python` : 'python3';
    const interpreter = environment ? `${environment}/${bin}/python` : system;
    const configured = (key: string) => tomlValue(folder, 'pyproject.toml', `tool.${key}`) !== undefined;

    const test = testArguments(folder, installedIn(folder, environment, 'pytest'));
    const ruff = folder.has('ruff.toml', '.ruff.toml') || configured('ruff');
    const mypySettings = ['mypy.ini', '.mypy.ini', 'setup.cfg'].map(folder.text).join('\n');
    const mypy = configured('mypy') || mypySettings.includes('[mypy]');
    const mypyKnowsFiles =
      ['files', 'packages', 'modules'].some((key) => configured(`mypy.${key}`)) ||
      /^\[mypy\][^[]*^(files|packages|modules)\s*=/m.test(mypySettings);
    return {
      test: test && `${importPath(folder)}${interpreter} -m ${test}`,
      types: mypy ? `${program('mypy')}${mypyKnowsFiles ? '' : folder.has('src') ? ' src' : ' .'}` : undefined,
      lint: ruff ? `${program('ruff')} check --no-fix` : undefined,
    };
  },
  // Ruff descends into nested projects with their own settings; each has its own tests and types.
  includes: (_outer, _inner, kind) => kind === 'lint',
};
