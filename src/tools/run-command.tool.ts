import * as z from 'zod';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'run_command',
  description:
    'Run a shell command, sandboxed, with no network. `unsandboxed` (say, to add a dependency) asks the user.',
  effect: 'command',
  input: { command: z.string().trim().min(1), unsandboxed: z.boolean().optional() },
  execute: ({ command, unsandboxed }, { runCommand }) => runCommand(command, unsandboxed),
});
