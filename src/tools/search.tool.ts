import * as z from 'zod';
import { search } from '../workspace/search/search.ts';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'search',
  description: 'Search project files by regex. No pattern: list files.',
  effect: 'read',
  input: {
    pattern: z.string().optional(),
    glob: z.string().optional(),
    context: z.int().min(0).optional(),
    page: z.int().min(1).optional(),
  },
  execute: async (query, { place, signal }) => ({ text: await search(place, query, signal) }),
});
