import { afterAll, beforeAll } from 'vitest';
import { limits } from '../../src/limits.ts';
import { forgetSecrets } from '../../src/redact.ts';

// It is meant for the worker alone.
delete process.env.GLIBC_TUNABLES;

// Files share a worker's modules, so none may leave its secrets or its deadlines to the next.
const usualLimits = { ...limits };
beforeAll(forgetSecrets);
afterAll(() => Object.assign(limits, usualLimits));
