// Starts an extension as Claude Desktop is reported to: imported into an Electron process that has arguments of its own.
import { pathToFileURL } from 'node:url';

const [entry, ...args] = process.argv.slice(2);
process.versions.electron = '40.0.0';
process.execPath = '/not/a/program';
process.argv = [
  process.execPath,
  '--type=utility',
  import.meta.dirname,
  entry,
  ...args,
  '--lang=en',
  import.meta.dirname,
];
await import(pathToFileURL(entry));
