import { cpus, loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { newCampaign, surviveRun } from './kills.ts';
import { longestWaits, takeover } from './waits.ts';
import { lostWrites } from './writes.ts';

const { values } = parseArgs({
  options: {
    kills: { type: 'string', default: '500' },
    lanes: { type: 'string', default: '3' },
    seed: { type: 'string', default: '20270' },
  },
});

async function killUnder(driver: 'client' | 'api', seed: number) {
  const kills = Number(values.kills) / 2;
  const campaign = newCampaign(driver, kills, seed);
  const runs = { finished: 0, faulty: 0 };
  const lane = async () => {
    while (campaign.left > 0) {
      try {
        await surviveRun(campaign);
        runs.finished++;
      } catch (error) {
        runs.faulty++;
        process.exitCode = 1;
        console.error(driver, error);
      }
      console.error(`${driver}: ${kills - campaign.left} of ${kills} kills`);
    }
  };
  await Promise.all(Array.from({ length: Number(values.lanes) }, lane));
  console.log(
    `${driver} driver: ${kills} kills; ${runs.finished} runs verified and undone, ${runs.faulty} with a fault`,
  );
  console.log('  kills by step:', campaign.struck);
}

await Promise.all([killUnder('client', Number(values.seed)), killUnder('api', Number(values.seed) + 1)]);

const { written, lost, seconds } = await lostWrites(4, 250);
console.log(`4 processes: ${lost} of ${written} writes lost, in ${seconds.toFixed(1)} s; the run ended verified`);

const takeovers = [];
for (let count = 0; count < 9; count++) takeovers.push(await takeover());
takeovers.sort((a, b) => a - b);
console.log(`From an owner's death to a queued edit's reply: median ${takeovers[4]} ms, worst of 9 ${takeovers[8]} ms`);

const waits = await longestWaits();
console.log('Milliseconds to a reply:', waits);
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[1].toFixed(1)}`);
if (lost > 0 || Object.values(waits).some((ms) => ms > 45_000)) process.exitCode = 1;
