import type { Reply } from './scripted-api.ts';

// A project of shell scripts, whose gate costs next to nothing, and a model that works through task lists in it.

export const scripts = {
  '.gatechart/config.json': JSON.stringify({ checks: { test: 'for t in test/*.sh; do bash $t || exit 1; done' } }),
  'price.sh': 'echo 10\n',
  'test/price.test.sh': '[ $(bash price.sh) -ge 10 ]\n',
};

/** A script that prints a value, and the test that shows it. */
export const change = (name, value) => ({
  [`${name}.sh`]: `echo ${value}\n`,
  [`test/${name}-${value}.test.sh`]: `[ "$(bash ${name}.sh)" = ${value} ]\n`,
});

/** The scripts that such tasks start from. */
export const stubs = (...names) => Object.fromEntries(names.map((name) => [`${name}.sh`, 'echo 0\n']));

export const taskIn = ({ body }) => /## Task\\n([\w.]+): (.*?)\\n/.exec(JSON.stringify(body.messages))?.slice(1) ?? [];

export const submitting = (phase_id, output, more = {}): Reply => ({
  calls: [{ name: 'submit', input: { phase_id, output, ...more } }],
});

export function writing(files): Reply {
  const calls = Object.entries(files).map(([path, content]) => ({
    name: 'write_file',
    input: { phase_id: 'implementation', path, content },
  }));
  return { calls: [...calls, ...submitting('implementation', {}).calls] };
}

const outputs = {
  exploration: { summary: 'Each script prints a number.', files: ['price.sh'] },
  planning: { steps: ['Change the script'], files: [] },
  review: { verdict: 'approved' },
  verification: { diagnosis: 'A test fails.' },
};

/** Does a task such as "Make tax print 2". */
export function taskReply(request): Reply {
  if (request.phase !== 'implementation') return submitting(request.phase, outputs[request.phase]);
  const [, name, value] = /Make (\w+) print (\d+)/.exec(taskIn(request)[1]) ?? [];
  return writing(name ? change(name, value) : { 'README.md': 'Prices are in cents.\n' });
}
