import { beforeAll } from 'vitest';
import { forgetSecrets } from '../../src/redact.ts';

beforeAll(forgetSecrets);
