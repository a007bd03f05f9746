import { gist, matches, placeIn, type Runner, sections, type Test, total } from './reading.ts';

/** A doc-test is named by its line, which any edit above it moves. */
const stable = (name = '') => name.replace(/ \(line \d+\)| - (should panic|compile( fail)?)$/g, '');

const statuses: Record<string, Test['status']> = { ok: 'passed', FAILED: 'failed' };

export const cargo: Runner = {
  name: 'cargo',
  language: 'Rust',
  program: /\bcargo (\+\S+ )?test\b/,
  summary: /^test result: .*/gm,
  read(output) {
    const counts = output.match(cargo.summary)?.join('\n') ?? '';
    return {
      passed: total(counts, /(\d+) passed/g),
      failed: total(counts, /(\d+) failed/g),
      skipped: total(counts, /(\d+) ignored/g),
      tests: matches(output, /^test (.+?) \.\.\. (ok|FAILED|ignored)\b/gm).map(([, name, word = '']) => ({
        name: stable(name),
        status: statuses[word] ?? 'skipped',
      })),
      findings: sections(output, /^---- (.+) stdout ----$/gm, /^(failures|successes):$/m).map(
        ({ head: [, name], body }) => {
          const panic = body.slice(Math.max(0, body.search(/^thread '.* panicked at/m)));
          const message = panic.replace(
            /^thread '.* panicked at \S+:$|^note: run with .*|^stack backtrace:[\s\S]*/gm,
            '',
          );
          return { name: stable(name), ...placeIn(panic), message: gist(message) };
        },
      ),
    };
  },
};
