import { execFileSync } from 'node:child_process';

/** Vitest's global set-up, so that no way of starting it tests a stale build. */
export default function setup(project) {
  const build = () => void execFileSync(process.execPath, ['scripts/ready.mjs'], { stdio: 'inherit' });
  build();
  project.onTestsRerun(build);
}
