import * as z from 'zod';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'submit',
  description: 'End a phase with the `output` its brief asks for. To give up: phase_status blocked, output {reason}.',
  effect: 'control',
  handsIn: true,
  input: { output: z.record(z.string(), z.unknown()).optional() },
  execute: ({ output }) => ({ text: '', output }),
});
