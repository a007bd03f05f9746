import { posix } from 'node:path';
import { settingsOf } from './settings.ts';

const interpreter = /(^|\/)(node|tsx|ts-node|bun|deno|(ba|z|da)?sh|source|\.|python[\d.]*|ruby|perl|run|exec)$/;
const takesFile = /^(--(require|import|loader|config|rcfile|project|test-reporter|ignore-path)|-[rcp])$/;
const movesFiles = /^(rm|cp|mv|mkdir|ln|grep|test|\[)$/;

/** The paths that one command may execute or take its settings from. Files that it only works on are not among them. */
export function executedBy(args: string[], folder: string): string[] {
  if (movesFiles.test(args[0] ?? '')) return [];
  let awaitsScript = true;
  return args.flatMap((word, index) => {
    const previous = args[index - 1] ?? '';
    if (word.startsWith('-')) return [];
    if (takesFile.test(previous)) return spellings(folder, word);
    const isRun = (awaitsScript && previous !== '--check') || /^\.\/.*\.sh$/.test(word);
    awaitsScript = interpreter.test(word);
    return isRun ? spellings(folder, previous === '-m' ? word.replaceAll('.', '/') : word) : [];
  });
}

const loadsCode =
  /\b(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment|testRunner|testSequencer|runner|reporters?|preset|resolver|require|file)['"]?\s*:\s*(\[[^\]]*\]|\S+)/g;

/** The paths of code that a JavaScript runner's settings tell it to load. */
export function loadedBy(path: string, text: string): string[] {
  const settings = [...(settingsOf(path, text) ?? [])]
    .filter(([key]) => !path.endsWith('package.json') || /^(jest|mocha|ava)\./.test(key))
    .map(([key, values]) => `${key}: ${JSON.stringify(values)}`);
  const written = /\.[cm]?[jt]s$/.test(path) ? text : settings.join('\n');
  return [...written.matchAll(loadsCode)]
    .flatMap(([, value = '']) => value.replaceAll('<rootDir>', '.').split(/['"`]/))
    .flatMap((word) => spellings(posix.dirname(path), word));
}

function spellings(folder: string, word: string): string[] {
  return ['', '.js', '.ts', '.py'].map((extension) => posix.join(folder, word + extension));
}
