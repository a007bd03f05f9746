import { defineConfig } from 'vitest/config';

export default defineConfig({ test: { include: ['tests/clients/*.client.ts'], testTimeout: 300_000 } });
