import * as z from 'zod';
import { counted } from '../wording.ts';
import { planMove } from '../workspace/files/moves.ts';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'move_file',
  description: 'Move or rename a file or folder.',
  effect: 'write',
  input: { path: z.string(), to: z.string() },
  execute({ path, to }, { place }) {
    const move = planMove(place, path, to);
    const isFolder = move.files[0]?.[0] !== move.from;
    const contents = isFolder ? `, with ${counted(move.files.length, 'file')}` : '';
    const users = isFolder ? 'imports, scripts and .gitignore rules' : 'imports and scripts';
    return { text: `Moved ${move.from} to ${move.to}${contents}. Update any ${users} that name the old path.`, move };
  },
});
