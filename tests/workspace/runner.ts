// What `startServer` in commands.ts gives its process.
export { runCommand } from '../../src/workspace/processes/commands.ts';
export { sandboxProblem } from '../../src/workspace/processes/sandbox.ts';
