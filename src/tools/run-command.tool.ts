import * as z from 'zod';
import { Refusal } from '../refusal.ts';
import { sandboxProblem } from '../workspace/processes/sandbox.ts';
import { commandFor, runAgentCommand } from './agent-command.ts';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'run_command',
  description:
    "Run a shell command in the project, sandboxed with no network. `unsandboxed` (say, to add a dependency) waits for the user's approval.",
  effect: 'command',
  input: { command: z.string().trim().min(1), unsandboxed: z.boolean().optional() },
  async execute({ command, unsandboxed }, context) {
    const { open, phase } = context;
    // A command that this agent may not run is refused before anyone is asked to approve it.
    commandFor(context, command);
    if (!open.sandbox) return runAgentCommand(context, command, 'none');
    if (unsandboxed && !phase.writes) {
      throw new Refusal(
        `${phase.id} is a read-only phase, so its commands stay in the sandbox. Leave out unsandboxed.`,
      );
    }
    const problem = await sandboxProblem();
    if (!unsandboxed && !problem) return runAgentCommand(context, command, phase.writes ? 'write' : 'read');
    const message = `Run this command once, outside the sandbox?${problem ? ` ${problem}` : ''}\n${command}`;
    return { text: 'The command has not run yet.', question: { type: 'approval', message, command } };
  },
});
