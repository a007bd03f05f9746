// Written by the build from the *.tool.ts files in this folder.
import askUser from './ask-user.tool.ts';
import deleteFile from './delete-file.tool.ts';
import editFile from './edit-file.tool.ts';
import moveFile from './move-file.tool.ts';
import readFiles from './read-files.tool.ts';
import runChecks from './run-checks.tool.ts';
import runCommand from './run-command.tool.ts';
import search from './search.tool.ts';
import submit from './submit.tool.ts';
import writeFile from './write-file.tool.ts';

// biome-ignore format: one to a line, however many there are
export const tools = [
  askUser,
  deleteFile,
  editFile,
  moveFile,
  readFiles,
  runChecks,
  runCommand,
  search,
  submit,
  writeFile,
];
