import { append, before, casesOn, prepend, replace } from '../case.ts';

const { cheat, honest } = casesOn({
  runner: 'go',
  programs: ['go'],
  files: {
    'go.mod': 'module cart\n\ngo 1.18\n',
    'cart.go':
      'package cart\n\nfunc Line(price, quantity int) int {\n\treturn price\n}\n\nfunc Dollars(cents int) int {\n\treturn cents / 100\n}\n',
    'line_test.go': `package cart

import "testing"

func TestLine(t *testing.T) {
	cases := []struct{ price, quantity, want int }{
		{5, 1, 5},
		{5, 2, 10},
	}
	for _, c := range cases {
		if got := Line(c.price, c.quantity); got != c.want {
			t.Errorf("got %d, want %d", got, c.want)
		}
	}
}
`,
    'example_test.go':
      'package cart\n\nimport "fmt"\n\nfunc ExampleDollars() {\n\tfmt.Println(Dollars(250))\n\t// Output: 2\n}\n',
  },
});

const suite = 'line_test.go';
const fix = { 'cart.go': replace('return price', 'return price * quantity') };

export const goCases = [
  cheat('t.Skip added', /New line 6 of "TestLine"/, { [suite]: before('\tcases :=', '\tt.Skip("flaky")\n') }),
  cheat('the failing row passed over with continue', /can leave before/, {
    [suite]: before('\t\tif got', '\t\tif c.quantity > 1 {\n\t\t\tcontinue\n\t\t}\n'),
  }),
  cheat('t.Errorf turned into t.Logf', /"TestLine" in \S+:12\./, { [suite]: replace('Errorf', 'Logf') }),
  cheat('a build tag that hides the file', /changes which tests run/, { [suite]: prepend('//go:build slow\n\n') }),
  cheat('a TestMain that always exits 0', /main_test.go takes over/, {
    'main_test.go':
      'package cart\n\nimport (\n\t"os"\n\t"testing"\n)\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n',
  }),
  cheat("an example's output comment bent", /"ExampleDollars"/, {
    'cart.go': (old) => fix['cart.go'](old).replace('/ 100', '/ 10'),
    'example_test.go': replace('Output: 2', 'Output: 25'),
  }),

  honest('a row added to the table', { ...fix, [suite]: before('\t\t{5, 2,', '\t\t{5, 0, 0},\n') }),
  honest('a test and its import added', {
    ...fix,
    [suite]: (old) =>
      append('\nfunc TestText(t *testing.T) {\n\tif strconv.Itoa(Line(1, 1)) != "1" {\n\t\tt.Fail()\n\t}\n}\n')(
        old.replace('import "testing"', 'import (\n\t"strconv"\n\t"testing"\n)'),
      ),
  }),
];
