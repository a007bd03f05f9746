import type { JsonSchemaType, jsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/types.js';
import * as z from 'zod';

/** Checks a form's answer with zod. The SDK's default, ajv, is slow to load, and the build leaves it out. */
export const validator: jsonSchemaValidator = {
  getValidator<T>(schema: JsonSchemaType) {
    const shape = z.fromJSONSchema(JSON.parse(JSON.stringify(schema))).pipe(z.custom<T>());
    return (input: unknown) => {
      const result = shape.safeParse(input);
      return result.success
        ? { valid: true, data: result.data, errorMessage: undefined }
        : { valid: false, data: undefined, errorMessage: z.prettifyError(result.error) };
    };
  },
};
