import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { blocksOf } from '../../tests/support/scripted-api/script.ts';
import { startScriptedApi } from '../../tests/support/scripted-api.ts';
import { newSite, type Server } from './site.ts';
import { checkKept, checkTidy, checkWreck, nextCall } from './task.ts';

export interface Campaign {
  driver: 'client' | 'api';
  /** How many kills are still to be made. */
  left: number;
  /** By the step that they struck. */
  struck: Record<string, number>;
  /** How long each kind of step last took, so that a kill can fall anywhere within it. */
  spans: Record<string, number>;
  random(): number;
  args?: string[];
}

export function newCampaign(driver: Campaign['driver'], kills: number, seed: number, args?: string[]): Campaign {
  let state = seed;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  return { driver, left: kills, struck: {}, spans: {}, random, args };
}

/** A server's life. As each step begins, it may be doomed to die at a random moment within it. */
function lifeOf(server: Server, campaign: Campaign) {
  let current = { step: '', since: 0 };
  const life = {
    death: undefined as Promise<void> | undefined,
    begin(step: string) {
      if (life.death) return;
      campaign.spans[current.step] = performance.now() - current.since;
      current = { step, since: performance.now() };
      if (!step || campaign.left === 0 || campaign.random() < 0.6) return;
      campaign.left--;
      campaign.struck[step] = (campaign.struck[step] ?? 0) + 1;
      life.death = sleep(campaign.random() * (campaign.spans[step] ?? 200)).then(server.kill);
    },
  };
  return life;
}

/** The calls of a conversation whose results, which were no errors, the model has been sent. */
function answeredIn({ messages }) {
  const blocks = messages.flatMap(({ content }) => blocksOf(content));
  return blocks.filter(
    ({ type, id }) => type === 'tool_use' && blocks.some((block) => block.tool_use_id === id && !block.is_error),
  );
}

/** Takes one run to `verified` and then undoes it, with a new server after each kill. Throws if anything is amiss. */
export async function surviveRun(campaign: Campaign): Promise<void> {
  const site = newSite(campaign.args);
  const original = site.files();
  const acknowledged = [];
  let life: ReturnType<typeof lifeOf>;
  let run: string | undefined;
  let stage: 'working' | 'verified' | 'undone' = 'working';

  const choose = (phase: string) => {
    const call = nextCall(site, phase);
    life.begin(call.name === 'submit' ? `submit ${phase}` : call.name);
    return call;
  };
  const api = await startScriptedApi(({ phase, body }) => {
    acknowledged.push(...answeredIn(body));
    return { calls: [choose(phase)] };
  });
  const env = campaign.driver === 'api' ? api.env : {};

  async function inspect(server: Server, deadPid: number) {
    const { runs } = await server.call('status');
    checkTidy(site, deadPid);
    assert.deepEqual(
      runs.slice(run ? 0 : 1).map((each) => each.run),
      run ? [run] : [],
    );
    run = runs[0]?.run;
    if (!run) return undefined;
    const view = await server.call('status', { run });
    if (view.status === 'cancelled' && stage !== 'working') assert.deepEqual(site.files(), original);
    else checkKept(site, view, acknowledged);
    if (stage !== 'working') assert.match(view.status, stage === 'undone' ? /cancelled/ : /verified|cancelled/);
    return view;
  }

  async function work(server: Server, found) {
    let view = found;
    if (stage === 'working' && view?.status !== 'verified') {
      life.begin(run ? 'resume' : 'start');
      view = await (run
        ? server.call('resume', { run })
        : server.call('orchestrate', { task: 'Fix split', tier: 'implementation' }));
      run = view.run;
    }
    while (view.status === 'running') {
      for (const call of view.active.map(({ phase_id }) => choose(phase_id))) {
        await server.call(call.name, { run, ...call.input });
        acknowledged.push(call);
      }
      view = await server.call('status', { run, wait: 40 });
    }
    if (stage === 'working') assert.equal(view.status, 'verified', view.reasons.join(' '));
    if (stage !== 'undone') stage = 'verified';
    life.begin('undo');
    assert.equal((await server.call('undo', { run })).status, 'cancelled');
    stage = 'undone';
    assert.deepEqual(site.files(), original);
    life.begin('');
  }

  try {
    for (let deadPid: number | undefined; ; ) {
      const server = await site.serve(env);
      const view = deadPid && (await inspect(server, deadPid));
      life = lifeOf(server, campaign);
      await work(server, view).catch((error) => {
        if (!life.death || !/Connection closed|Not connected|EPIPE/.test(error.message)) throw error;
      });
      if (!life.death) return;
      await life.death;
      await checkWreck(site, original);
      deadPid = server.pid;
    }
  } finally {
    await life?.death;
    await Promise.all([api.close(), site.remove()]);
  }
}
