import * as z from 'zod';
import { limits } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import { showFiles } from './show-files.ts';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'read_files',
  description: 'Read project files or pictures; a.ts:10-80 for a range.',
  effect: 'read',
  input: { paths: z.array(z.string()).min(1) },
  async execute({ paths }, { place, run, saw, inspect }) {
    // Agents under the api driver have no `inspect`, and no client to cut their replies short.
    const [uri] = paths.filter((path) => path.startsWith('gatechart://'));
    const budget = limits.replyCharacters * (run?.driver === 'api' ? 5 : 1);
    if (uri === undefined) return showFiles(place, paths, budget, saw);
    if (!inspect) throw new Refusal(`Call inspect to read ${uri}.`);
    if (paths.length > 1) throw new Refusal(`Read ${uri} in a call of its own.`);
    return { text: await inspect(uri) };
  },
});
