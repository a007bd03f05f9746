import { defineConfig } from 'vitest/config';

export default defineConfig({
  // Tests start real processes. The deadline is there for hangs: speed belongs in bench/.
  test: {
    include: ['tests/**/*.test.ts'],
    globalSetup: 'tests/support/fresh-build.ts',
    chaiConfig: { truncateThreshold: 600 },
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
