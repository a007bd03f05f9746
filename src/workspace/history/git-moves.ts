import * as z from 'zod';

export const GitPosition = z.object({ commit: z.string().optional() });
