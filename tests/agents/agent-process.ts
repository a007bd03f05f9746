// An agent in a process of its own. It dies by SIGKILL inside a call whose input has `dies`.
import { runAgent } from '../../src/agents/loop.ts';
import { assignmentIn, obey } from './assignment.ts';

const [settings, file] = process.argv.slice(2);
const { paused } = await runAgent(
  JSON.parse(settings),
  {
    ...assignmentIn(file),
    call(name, input, options) {
      if (input.dies) process.kill(process.pid, 'SIGKILL');
      return obey(name, input, options);
    },
  },
  { firstWaitMs: 1 },
);
process.exitCode = paused ? 1 : 0;
