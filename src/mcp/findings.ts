import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { ElicitRequestFormParams } from '@modelcontextprotocol/sdk/types.js';
import { quote } from 'shell-quote';
import { shipped } from '../installation.ts';
import { redact } from '../redact.ts';
import type { findingsWithHunks, Host, RunView } from '../service/index.ts';
import { printable } from '../visible.ts';
import { clip } from '../wording.ts';
import { findProgram } from '../workspace/processes/environment.ts';
import { declaresApps } from './app.ts';

// How a client's user gets to accept findings.

/** A run's open findings as one form, with a boolean for each. */
export function formForFindings(
  run: string,
  findings: Awaited<ReturnType<typeof findingsWithHunks>>,
): ElicitRequestFormParams {
  const room = Math.max(1000, 12_000 / findings.length);
  const shown = findings.map(({ message, hunk, failing }, index) => {
    const isRepeat = findings.slice(0, index).some((earlier) => earlier.hunk === hunk);
    const detail = (isRepeat ? undefined : hunk) ?? failing.join('\n');
    const lines = detail && `\n${clip(detail, room, `gatechart accept ${run} shows it all.`)}`;
    return `${index + 1}. ${message}${lines}`;
  });
  // A client that accepts forms by itself, with their defaults, must not thereby accept anything.
  const fields = findings.map(({ id, message }, index) => [
    id,
    { type: 'boolean', title: `Accept ${index + 1}`, description: printable(redact(message)), default: false },
  ]);
  return {
    message: printable(redact([`Run ${run} is not verified. Accept what you find right.`, ...shown].join('\n\n'))),
    requestedSchema: { type: 'object', properties: Object.fromEntries(fields) },
  };
}

/** The ways that this client's user has, with a command that works as it is typed. */
export async function howToAccept(server: Server, { settings }: Host, { run }: RunView, wasAsked: boolean) {
  const program = (await findProgram('gatechart')) ? 'gatechart' : quote(['node', shipped('dist/cli.js')]);
  const store = process.env.GATECHART_HOME ? `GATECHART_HOME=${quote([settings.home])} ` : '';
  const ways = [
    server.getClientCapabilities()?.elicitation?.form && !wasAsked && `in the form that resume {run: "${run}"} shows`,
    declaresApps(server) && 'in the run view',
    `with \`${store}${program} accept ${run}\` in a terminal`,
  ];
  return `Report this to the user. Only they can accept the findings: ${ways.filter(Boolean).join(', or ')}. To mend them instead, start a run with follows: "${run}"; undo {run: "${run}"} reverts the change.`;
}
