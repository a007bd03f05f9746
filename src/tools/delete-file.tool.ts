import * as z from 'zod';
import { planDelete } from '../workspace/files/edits.ts';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'delete_file',
  description: 'Delete a file.',
  effect: 'write',
  input: { path: z.string() },
  execute({ path }, { place }) {
    const write = planDelete(place, path);
    return { text: `Deleted ${write.path}.`, writes: [write] };
  },
});
