import { beforeAll } from 'vitest';
import { forgetSecrets } from '../../src/redact.ts';

// It is meant for the worker alone.
delete process.env.GLIBC_TUNABLES;

beforeAll(forgetSecrets);
