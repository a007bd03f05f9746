import * as z from 'zod';
import { planWrite } from '../workspace/files/edits.ts';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'write_file',
  description: 'Create a file or replace all of it.',
  effect: 'write',
  input: { path: z.string(), content: z.string() },
  execute({ path, content }, { place }) {
    const { warnings, ...write } = planWrite(place, path, content);
    return { text: [`Wrote ${write.path}.`, ...warnings].join('\n'), writes: [write] };
  },
});
