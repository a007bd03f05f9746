import { startCli } from './terminal.ts';

/** Starts `gatechart ui`, and gives the address that it printed. */
export async function startUi(options, args = []) {
  const ui = startCli(['ui', ...args], options);
  await ui.shows('Open that address');
  await ui.shows('#token=');
  return { ...ui, address: ui.output.stdout.match(/http:\S+/)[0] };
}
