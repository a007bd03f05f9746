export const runUri = (id: string) => `gatechart://runs/${id}`;

export const logUri = (id: string, log: string) => `${runUri(id)}/logs/${encodeURIComponent(log)}`;
