import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

/** Tests that take about a second a file, and a few that take a run through the built server. */
const quick = [
  'tests/{catalog,tasks,checks,engine,store,gates/rules}/**/*.test.ts',
  'tests/agents/{calls,loop,usage}.test.ts',
  'tests/mcp/{stdio,loopback}.test.ts',
  'tests/workspace/{edits,paths,projects,reading,search,seatbelt,secrets}.test.ts',
  'tests/{layers,visible}.test.ts',
];
const toolchains = ['tests/toolchains/**/*.test.ts'];

const project = (name: string, include: string[], more = {}) => ({
  test: {
    name,
    include,
    chaiConfig: { truncateThreshold: 600 },
    // Tests start real processes. The deadline is there for hangs: speed belongs in bench/.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Loading the source anew for each file would cost a second a file.
    isolate: false,
    setupFiles: 'tests/support/each-file.ts',
    unstubEnvs: true,
    restoreMocks: true,
    ...more,
  },
});

/** For the workers that start thousands of short processes. */
const frugal = {
  // Optimising costs more here than it saves.
  execArgv: ['--no-opt', '--liftoff-only', '--single-threaded-gc'],
  env: {
    // Node takes twice as long to start with these, and only other toolchains' tests may download anything.
    NODE_EXTRA_CA_CERTS: '',
    // On Linux, starting a process copies the worker's page tables. Huge pages keep those small.
    GLIBC_TUNABLES: 'glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1',
  },
};

export default defineConfig(({ mode }) => ({
  test: {
    globalSetup: 'tests/support/fresh-build.ts',
    // A test mostly waits for a process of its own. The default leaves a core idle, which is half of a small machine.
    maxWorkers: availableParallelism() + 1,
    projects: [
      // The quick tests are a mode, since a project of their own would have every worker load the source twice.
      project('core', mode === 'quick' ? quick : ['tests/**/*.test.ts'], { ...frugal, exclude: toolchains }),
      project('toolchains', toolchains, { maxConcurrency: availableParallelism(), testTimeout: 300_000 }),
    ],
  },
}));
