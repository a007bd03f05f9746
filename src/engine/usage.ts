import * as z from 'zod';

/** What one agent's requests to a model have cost. */
export const Usage = z.object({
  model: z.string(),
  turns: z.number(),
  /** Input that was neither read from the cache nor written to it. */
  input_tokens: z.number(),
  output_tokens: z.number(),
  cache_read_tokens: z.number(),
  cache_write_tokens: z.number(),
  searches: z.number().default(0),
  /** Null when the model's price is unknown. */
  dollars: z.number().nullable(),
});
export type Usage = z.infer<typeof Usage>;
