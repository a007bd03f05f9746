import { defineTool } from './tool.ts';

export default defineTool({
  name: 'run_checks',
  description: "Run the project's tests, types, lint and build.",
  effect: 'command',
  input: {},
  execute: (_, { runChecks }) => runChecks(),
});
