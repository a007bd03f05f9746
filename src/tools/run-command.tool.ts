import * as z from 'zod';
import type { Phase } from '../catalog/workflow.ts';
import { defineTool, type ToolResult } from './tool.ts';

export default defineTool({
  name: 'run_command',
  description:
    'Run a shell command, sandboxed, with no network. `unsandboxed` (say, to add a dependency) asks the user.',
  effect: 'command',
  input: { command: z.string().trim().min(1), unsandboxed: z.boolean().optional() },
  async execute({ command, unsandboxed }, { runCommand, phase }) {
    const result = await runCommand(command, unsandboxed);
    return { ...result, text: [result.text, ...wayOn(command, result, phase)].join('\n') };
  },
});

/** What to do instead of a write that the sandbox refused. */
function wayOn(command: string, { text, failed }: ToolResult, phase: Phase): string[] {
  const refusals = text.match(/^.*(read-only file system|EROFS|operation not permitted).*$/gim) ?? [];
  // `git stash` fails without a word.
  const isGit =
    refusals.some((line) => /\.git\/|could not write index/.test(line)) ||
    (failed && /\bgit stash\b/.test(command) && /^Exit code 1\.$/.test(text));
  if (!phase.writes && (isGit || refusals.length > 0)) {
    return [
      `[${phase.id} is a read-only phase, so the sandbox lets a command write only in $TMPDIR. Work on a copy there.]`,
    ];
  }
  if (!isGit) return [];
  return [
    "[The sandbox keeps git's own data read-only. Rename with move_file, remove with delete_file, and put a file back with `git show HEAD:./FILE > FILE`. Nothing needs staging: once the run has ended, commit commits its change.]",
  ];
}
