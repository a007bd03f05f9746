import { type Finding, matches, sections } from './reading.ts';

/** One pattern for each way of printing an error. A finding is named after its rule, where the tool has rules. */
const formats = [
  // tsc, plain and pretty
  /^(?<file>\S.*?)(?:\((?<line>\d+),\d+\):|:(?<at>\d+):\d+ -) error (?<name>TS\d+): (?<message>.*)$/gm,
  // Biome
  /^(?<file>[^\s:]+)(?::(?<line>\d+):\d+)? (?<name>[a-zA-Z/]+) .*━{3,}\n\n {2}[×✖] (?<message>.*)$/gm,
  // rustc and clippy
  /^(?<name>error(?:\[E\d+\])?): (?<message>.*)\n +--> (?<file>.+?):(?<line>\d+):\d+$/gm,
  // Ruff, full and concise, and Flake8
  /^(?<name>[A-Z]+\d+|[a-z]+(?:-[a-z]+)+):? (?:\[\*\] )?(?<message>.*)\n +--> (?<file>.+?):(?<line>\d+):\d+$/gm,
  /^(?<file>\S+\.pyi?):(?<line>\d+):\d+: (?<name>[A-Z]+\d+) (?:\[\*\] )?(?<message>.*)$/gm,
  // mypy, javac and C compilers
  /^(?<file>\S+\.\w+):(?<line>\d+)(?::\d+)?: (?:fatal )?error: (?<message>.*?)(?: {2}\[(?<name>[\w-]+)\])?$/gm,
  // Pyright
  /^ +(?<file>\S+\.pyi?):(?<line>\d+):\d+ - error: (?<message>.*?)(?: \((?<name>report\w+)\))?$/gm,
  // RuboCop
  /^(?<file>\S+):(?<line>\d+):\d+: [CWEF]: (?:\[Correctable\] )?(?<name>[\w/]+): (?<message>.*)$/gm,
  // The .NET compilers and `dotnet format`
  /^ *(?<file>\S+\.[cf]s)\((?<line>\d+),\d+\): error (?<name>\w+): (?<message>.*?)(?: \[.*\])?$/gm,
  // Files that Prettier, Black, Ruff, rustfmt or gofmt would change
  /^(?:\[warn\] |[Ww]ould reformat:? |Diff in |(?=\S+\.go$))(?<file>\S+\.\w+)(?::\d+:)?$/gm,
  // go vet and the Go compiler
  /^(?:vet: )?(?<file>\S+\.go):(?<line>\d+):\d+: (?<message>.*)$/gm,
  // Maven's compiler plug-in, which prints each error again after BUILD FAILURE
  /^\[ERROR\] (?<file>\S+\.java):\[(?<line>\d+),\d+\] (?<message>.*)$/gm,
];

function eslintErrors(output: string): Finding[] {
  return sections(output, /^(\S.*\.\w+)$(?=\n +\d+:\d+ +(?:error|warning) )/gm, /\n\n/).flatMap(
    ({ head: [, file], body }) =>
      matches(body, /^ +(\d+):\d+ +error +(.*?)(?: {2,}(\S+))? *$/gm).map(([, line, message = '', name = 'error']) => ({
        name,
        file,
        line: Number(line),
        message,
      })),
  );
}

/** The errors of compilers and linters. Warnings are left out, as they fail no check. */
export function diagnosticsIn(output: string): Finding[] {
  const found = formats.flatMap((format) =>
    matches(output, format).map(
      ({ groups: { name = 'error', file, line, at, message = 'It is not formatted.' } = {} }) => ({
        name,
        file,
        ...((line ?? at) ? { line: Number(line ?? at) } : {}),
        message,
      }),
    ),
  );
  // A file that is compiled for several targets has its errors printed for each.
  return [...new Map([...found, ...eslintErrors(output)].map((each) => [JSON.stringify(each), each])).values()];
}
