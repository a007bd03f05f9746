import { Refusal } from '../refusal.ts';

export const runUri = (id: string) => `gatechart://runs/${id}`;

export const logUri = (id: string, log: string) => `${runUri(id)}/logs/${encodeURIComponent(log)}`;

/** The segments of a gatechart URI, and its query. */
export function parseUri(uri: string) {
  try {
    const { protocol, host, pathname, searchParams } = new URL(uri);
    const path = [host, ...pathname.split('/').filter(Boolean).map(decodeURIComponent)];
    if (protocol === 'gatechart:') return { path, query: searchParams };
  } catch {
    // What is no URI at all gets the same advice as one of another scheme.
  }
  throw unknownResource(uri);
}

export const unknownResource = (uri: string) =>
  new Refusal(
    `There is no resource ${uri}. Try gatechart://runs, …/runs/ID (or below it: journal, diff, evidence, report), …/workflows, …/agents, …/skills, …/history or …/state/FILE.`,
  );
