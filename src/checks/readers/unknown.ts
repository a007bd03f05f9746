import { type Finding, findingIn, gist } from './reading.ts';
import { tracebackPlace } from './unittest.ts';

const launcherNoise =
  /^(> |\$ |npm (error|ERR!|warn) |Node\.js v\d|\s*ELIFECYCLE|yarn run v|info Visit|error Command failed|make.*\*\*\*)/;

/** The best that can be said of output that no reader knows: an uncaught error if there is one, else how it ends. */
export function crashIn(output: string): Omit<Finding, 'name'> {
  const lines = output.split('\n').filter((line) => line.trim() !== '' && !launcherNoise.test(line));
  const tail = lines.slice(-200);
  const error = tail.findLastIndex((line) => /^[\w.]*(Error|Exception)\b( \[\w+\])?(:|$)/.test(line));
  const text = tail.join('\n');
  const { file, line } = { ...findingIn('', text), ...tracebackPlace(text) };
  const message =
    error < 0
      ? tail.slice(-10).join('\n')
      : tail
          .slice(error)
          .join('\n')
          .replace(/ \{\n {2}\w+:[\s\S]*/, '');
  return { ...(file ? { file, line } : {}), message: gist(message) };
}
