import { startCli } from './terminal.ts';

/** Starts `gatechart ui`, and gives the address that it printed. */
export async function startUi(options, args = []) {
  const ui = startCli(['ui', ...args], options);
  await ui.shows('Open that address');
  await ui.shows('#token=');
  return { ...ui, address: ui.output.stdout.match(/http:\S+/)[0] };
}

/** Makes one of the page's calls. */
export function post(address: string, name: string, args: object, headers = {}) {
  const { origin, hash } = new URL(address);
  return fetch(`${origin}/call`, {
    method: 'POST',
    headers: { authorization: `Bearer ${new URLSearchParams(hash.slice(1)).get('token')}`, ...headers },
    body: JSON.stringify({ name, arguments: args }),
  });
}
