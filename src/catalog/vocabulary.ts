import type * as z from 'zod';

/** The names that definitions may use. A guard or an action comes with the schema of its params. */
export interface Vocabulary {
  guards: Record<string, z.ZodType>;
  actions: Record<string, z.ZodType>;
  tools: Record<string, { effect: 'read' | 'write' | 'command' | 'control' }>;
}
