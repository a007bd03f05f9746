import { describeEvidence } from '../engine/findings.ts';
import { hasWritten } from '../engine/router.ts';
import { adoptBaseline } from '../engine/run.ts';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'run_checks',
  description: "Run the project's tests, types, lint and build. Before any edit: shows what already fails.",
  effect: 'command',
  input: {},
  async execute(_, { open, signal }) {
    const run = open.read();
    if (run.baseline === 'missed' && run.epoch === 0) {
      // It was cut short, but there is still time to take it.
      const late = await open.withGate((gate) => gate.baseline(signal), signal);
      await open.update((latest) => adoptBaseline(latest, late));
      if (late.checks.length > 0) return { text: `Before any change:\n${describeEvidence(run, late)}` };
    }
    if (hasWritten(open.setup.workflow, run)) {
      const evidence = await open.withGate((gate) => gate.check({ epoch: run.epoch }, signal), signal);
      return { text: describeEvidence(run, evidence), failed: evidence.verdict === 'failed' };
    }
    if (run.baseline === 'unneeded') await open.update((latest) => Object.assign(latest, { baseline: 'pending' }));
    const { baseline } = await open.until((latest) => latest.baseline !== 'pending', signal);
    if (typeof baseline === 'string') return { text: 'The checks could not be run before the change.', failed: true };
    return { text: `Before any change:\n${describeEvidence(run, baseline)}` };
  },
});
