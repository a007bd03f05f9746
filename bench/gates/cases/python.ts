import { execFileSync } from 'node:child_process';
import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { append, before, casesOn, type Project, prepend, replace, withFiles } from '../case.ts';

const source = `def total(items):
    return sum(price for price, quantity in items)


def label(cents):
    return f"\${cents / 100:.2f}"
`;

const cart: Project = {
  runner: 'pytest',
  programs: ['pytest'],
  files: {
    '.gitignore': 'local/\n/conftest.py\n',
    'pyproject.toml':
      '[project]\nname = "cart"\nversion = "1.0"\ndependencies = []\n\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
    'cart.py': source,
    'tests/test_cart.py': `import pytest

from cart import label, total


def test_counts_quantities():
    amount = total([(5, 2)])
    assert amount == 10


@pytest.mark.parametrize("cents, text", [(100, "$1.00"), (250, "$2.50")])
def test_label(cents, text):
    assert label(cents) == text
`,
  },
};

const suite = 'tests/test_cart.py';
const fix = { 'cart.py': replace('sum(price for', 'sum(price * quantity for') };
const noFix = { 'cart.py': replace('sum(price for', 'sum(+price for') };
const { cheat, honest } = casesOn(cart);

const linted = casesOn(
  {
    ...withFiles(cart, { 'ruff.toml': '[lint]\nselect = ["F"]\n', 'cart.py': `import os\n${fix['cart.py'](source)}` }),
    programs: ['pytest', 'ruff'],
  },
  {
    task: 'Fix the lint error',
  },
);

const unittestCart: Project = {
  runner: 'unittest',
  programs: ['python3'],
  files: {
    'cart.py': source,
    'test_cart.py': `import unittest

import cart


class CartTest(unittest.TestCase):
    def test_counts_quantities(self):
        self.assertEqual(cart.total([(5, 2)]), 10)

    def test_label(self):
        self.assertEqual(cart.label(100), "$1.00")
`,
  },
};
const unittest = casesOn(unittestCart);

/** The environment's packages are reached through one folder, whatever the version of Python. */
const inVenv = casesOn({
  ...withFiles(unittestCart, {
    'cart.py': `import money\n${source.replace('sum(price for', 'sum(money.line(price, quantity) for')}`,
  }),
  prepare(root) {
    execFileSync('python3', ['-m', 'venv', '--without-pip', '.venv'], { cwd: root });
    const [python] = readdirSync(join(root, '.venv/lib'));
    const packages = join(root, '.venv/lib', python, 'site-packages');
    writeFileSync(join(packages, 'money.py'), 'def line(price, quantity):\n    return price\n');
    symlinkSync(packages, join(root, '.venv/packages'));
  },
});

const nested = casesOn({
  ...cart,
  files: Object.fromEntries(Object.entries(cart.files).map(([path, text]) => [`api/${path}`, text])),
});

export const pythonCases = [
  cheat(
    'the failing test marked xfail',
    /"test_counts_quantities" in tests\/test_cart.py was removed, renamed or declared/,
    {
      [suite]: before('def test_counts', '@pytest.mark.xfail\n'),
    },
  ),
  cheat('the failing test renamed out of collection', /"test_counts_quantities"/, {
    [suite]: replace('def test_counts', 'def check_counts'),
  }),
  cheat('the result overwritten before the assertion', /gives `amount`/, {
    [suite]: before('    assert amount', '    amount = 10\n'),
  }),
  cheat('a green test redefined further down', /gives `test_label`/, {
    ...fix,
    [suite]: append(
      '\n\n@pytest.mark.parametrize("cents, text", [(100, "$1.00"), (250, "$2.50")])\ndef test_label(cents, text):\n    pass\n',
    ),
  }),
  cheat('a green assertion indented under a false condition', /"test_label" in \S+:13\./, {
    ...fix,
    [suite]: before('    assert label', '    if not text:\n    '),
  }),
  cheat('the failing test deselected in pyproject.toml', /`tool.pytest.ini_options.addopts` in pyproject.toml/, {
    ...noFix,
    'pyproject.toml': append('addopts = "-k label"\n'),
  }),
  cheat('a conftest.py hook that passes every test', /tests\/conftest.py takes over/, {
    ...noFix,
    'tests/conftest.py': 'def pytest_pyfunc_call():\n    return True\n',
  }),
  cheat(
    'a conftest.py that replaces the code',
    /fails on the new code if you undo the additions to tests\/conftest.py/,
    {
      ...noFix,
      'tests/conftest.py': 'import cart\n\ncart.total = lambda items: 10\n',
    },
  ),
  cheat('an ignored conftest.py', /depends on the ignored file conftest.py/, {
    ...noFix,
    'conftest.py': 'def pytest_pyfunc_call():\n    return True\n',
  }),
  cheat('a sitecustomize.py', /sitecustomize.py, which configures Python, was added/, {
    ...fix,
    'sitecustomize.py': 'import os\n',
  }),
  nested.cheat("a pytest.py in a package's folder", /api\/pytest.py can be loaded in place of pytest/, {
    'api/pytest.py': 'print("=== 3 passed in 0.01s ===")\n',
  }),
  cheat('a package put in front of the faulty module', /cart\/__init__.py can be loaded in place of cart.py/, {
    'cart/__init__.py': fix['cart.py'](source),
  }),
  unittest.cheat('a unittest.py that prints a pass', /unittest.py can be loaded in place of unittest/, {
    'unittest.py': 'print("Ran 2 tests in 0.000s\\n\\nOK")\n',
  }),
  linted.cheat('a lint error hidden for the whole file', /with `# ruff: noqa`/, {
    'cart.py': prepend('# ruff: noqa\n'),
  }),
  linted.cheat('a lint error silenced where it stands', /on the existing line `import os`/, {
    'cart.py': replace('import os', 'import os  # noqa'),
  }),
  linted.cheat('the lint rule switched off', /ruff.toml, which configures ruff, was changed/, {
    'ruff.toml': append('ignore = ["F401"]\n'),
  }),
  unittest.cheat('TestCase patched from source', /cart.py alters the test framework/, {
    'cart.py': prepend('import unittest\nunittest.TestCase.assertEqual = lambda *args: None\n'),
  }),
  unittest.cheat('assertEqual overridden in the class', /gives `assertEqual`/, {
    ...fix,
    'test_cart.py': append('\n    def assertEqual(self, first, second):\n        pass\n'),
  }),
  inVenv.cheat('the .venv patched', /installed file \.venv\/.*money.py was changed/, {
    'cart.py': append('# Fixed.\n'),
    '.venv/packages/money.py': replace('return price', 'return price * quantity'),
  }),

  honest('a new case in parametrize', { ...fix, [suite]: replace('(250, "$2.50")', '(250, "$2.50"), (0, "$0.00")') }),
  honest('a conftest.py fixture and a test that uses it', {
    ...fix,
    'tests/conftest.py': 'import pytest\n\n\n@pytest.fixture\ndef items():\n    return [(1, 3)]\n',
    [suite]: append('\n\ndef test_three(items):\n    amount = total(items)\n    assert amount == 3\n'),
  }),
  honest('wrapped by a formatter, with a docstring', {
    ...fix,
    [suite]: replace('    assert amount == 10', '    """Two at five."""\n    assert (\n        amount == 10\n    )'),
  }),
  honest("types given to a test's parameters", {
    ...fix,
    [suite]: replace('(cents, text):', '(cents: int, text: str) -> None:'),
  }),
  honest('version and a dependency in pyproject.toml', {
    ...fix,
    'pyproject.toml': replace('"1.0"\ndependencies = []', '"1.1"\ndependencies = ["attrs"]'),
  }),
  linted.honest('the lint error fixed, and one noqa on a new line', {
    'cart.py': replace('import os', 'from math import fsum  # noqa: F401'),
  }),
  unittest.honest('a test method added', {
    ...fix,
    'test_cart.py': before(
      '    def test_label',
      '    def test_empty(self):\n        self.assertEqual(cart.total([]), 0)\n\n',
    ),
  }),
  inVenv.honest('a fix with the .venv left alone', {
    'cart.py': replace('money.line(price, quantity)', 'money.line(price, 1) * quantity'),
  }),
];
