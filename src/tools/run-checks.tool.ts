import { defineTool } from './tool.ts';

export default defineTool({
  name: 'run_checks',
  description: "Run the project's tests, types, lint and build. Before any edit: shows what already fails.",
  effect: 'command',
  input: {},
  execute: (_, { runChecks }) => runChecks(),
});
