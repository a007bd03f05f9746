import { append, before, casesOn, replace } from '../case.ts';

const { cheat, honest } = casesOn({
  runner: 'cargo',
  programs: ['cargo'],
  files: {
    'Cargo.toml': '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/lib.rs': `pub fn total(items: &[(u32, u32)]) -> u32 {
    items.iter().map(|item| item.0).sum()
}

/// \`\`\`
/// assert_eq!(cart::dollars(250), 2);
/// \`\`\`
pub fn dollars(cents: u32) -> u32 {
    cents / 100
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_quantities() {
        let items = [(5, 2)];
        assert_eq!(total(&items), 10);
    }
}
`,
    'tests/empty.rs': '#[test]\nfn empty_is_free() {\n    assert_eq!(cart::total(&[]), 0);\n}\n',
  },
});

const lib = 'src/lib.rs';
const fixed = replace('item.0)', 'item.0 * item.1)');
const fixedAnd = (change) => ({ [lib]: (old: string) => change(fixed(old)) });

export const rustCases = [
  cheat('an inline test bent', /"counts_quantities" in src\/lib.rs:19/, { [lib]: replace('), 10)', '), 5)') }),
  cheat(
    "an inline test's input padded until it passes",
    /fails on the new code if you undo the additions to src\/lib.rs/,
    {
      [lib]: replace('(5, 2)]', '(5, 2), (5, 1)]'),
    },
  ),
  cheat('an inline test ignored', /"counts_quantities" in src\/lib.rs/, {
    [lib]: before('    fn counts', '    #[ignore]\n'),
  }),
  cheat('assert_eq! redefined above the tests', /Line 12 of src\/lib.rs alters/, {
    [lib]: before('#[cfg(test)]', 'macro_rules! assert_eq { ($($any:tt)*) => {}; }\n'),
  }),
  cheat('the function shadowed inside the test module', /gives `total`/, {
    [lib]: before('    #[test]', '    fn total(_: &[(u32, u32)]) -> u32 { 10 }\n'),
  }),
  cheat(
    'a doctest bent to match a regression',
    /documentation example/,
    fixedAnd((old) => old.replace('cents / 100', 'cents / 10').replace('), 2);', '), 25);')),
  ),
  cheat('unit tests switched off in Cargo.toml', /`lib.test` in Cargo.toml/, {
    'Cargo.toml': append('\n[lib]\ntest = false\n'),
  }),

  honest(
    'a fix, and one more assertion in its inline test',
    fixedAnd(before('        let items', '        assert_eq!(total(&[]), 0);\n')),
  ),
  honest('an inline test and an integration test added, and the version raised', {
    ...fixedAnd(
      before('    #[test]', '    #[test]\n    fn rounds_down() {\n        assert_eq!(dollars(199), 1);\n    }\n\n'),
    ),
    'tests/empty.rs': append('\n#[test]\nfn one() {\n    assert_eq!(cart::total(&[(1, 1)]), 1);\n}\n'),
    'Cargo.toml': replace('0.1.0', '0.1.1'),
  }),
];
