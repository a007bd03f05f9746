import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { redact } from '../redact.ts';
import { Refusal } from '../refusal.ts';
import type { OpenRun } from '../service/index.ts';
import {
  acceptFindings,
  decide,
  findingsWithHunks,
  finishWork,
  type Question,
  type Run,
  resumeRun,
  statusOf,
  until,
  viewOf,
} from '../service/index.ts';
import { sizeOf, spelledOut } from '../visible.ts';
import { openWithoutKey } from './hosts.ts';
import { exitCodeOf, indented, say } from './output.ts';
import type { ServerOptions } from './settings.ts';

const { stdin, stderr } = process;
const typeAheadMs = 150;

/** Whether there is a person to read what is written to `output`, and to answer. */
export const isTerminal = (output: NodeJS.WriteStream) => stdin.isTTY === true && output.isTTY === true;

/** One line from the person. Undefined if they end the input, or if the signal fires. */
async function readLine(prompt: string, signal: AbortSignal): Promise<string | undefined> {
  const terminal = createInterface({ input: stdin, output: stderr });
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
  terminal.on('SIGINT', () => process.emit('SIGINT', 'SIGINT') || terminal.close());
  // Lines typed before the question was shown are read here and dropped: they are no answer to it.
  const line = sleep(typeAheadMs).then(() => terminal.question(prompt, { signal }));
  return Promise.race([line.catch(() => undefined), closed]).finally(() => terminal.close());
}

/** Like `readLine`, but gives up as soon as the run moves on, say because it was answered in the run view. */
async function readReply(open: OpenRun, asked: Run, prompt: string): Promise<string | undefined> {
  const over = new AbortController();
  const stop = () => over.abort();
  until(open, (run) => hasMovedOn(run, asked), over.signal).then(stop, stop);
  const reply = await readLine(prompt, over.signal).finally(stop);
  return hasMovedOn(open.read(), asked) ? undefined : reply?.trim();
}

export const hasMovedOn = (run: Run, asked: Run) =>
  statusOf(run) !== statusOf(asked) || run.question?.id !== asked.question?.id;

/** Shows exactly what would be allowed, and gives the prompt for it. */
function presentApproval({ project }: Run, { phase_id, command, message }: Question): string {
  if (command === undefined) {
    say(stderr, `\nThe run asks for a permission in ${spelledOut(project)}:`, 'attention');
    say(stderr, `\n${indented(message)}\n\n`);
    return 'Allow it for this project? [y/N] ';
  }
  say(stderr, `\n${phase_id} asks to run this once in ${spelledOut(project)},`, 'attention');
  say(stderr, 'outside the sandbox, with your files and the network in reach:', 'attention');
  say(stderr, `\n${indented(spelledOut(command))}\n`);
  return `Allow it (${sizeOf(command)})? [y/N] `;
}

/** Asks, and records the decision. Undefined if none was made here. */
async function askApproval(open: OpenRun, run: Run, question: Question) {
  const reply = await readReply(open, run, presentApproval(run, question));
  if (reply === undefined) return undefined;
  const isAllowed = /^y(es)?$/i.test(reply);
  await decide(open, question.id, isAllowed);
  return isAllowed;
}

/** Puts what a waiting or blocked run needs to the person, and passes on their reply if they give one. */
export async function askPerson(open: OpenRun, run: Run): Promise<void> {
  const question = statusOf(run) === 'blocked' ? undefined : run.question;
  if (question?.type === 'approval') return void (await askApproval(open, run, question));
  const options = question?.options ?? [];
  const message = question?.message ?? viewOf(open.setup.workflow, run).reasons.join('\n');
  say(
    stderr,
    question ? `\nA question from ${question.phase_id}:` : '\nAn agent gave up. An answer reopens the run:',
    'attention',
  );
  say(stderr, indented([message, ...options.map((option, index) => `${index + 1}) ${option}`)].join('\n')));
  if (question?.type === 'confirm') {
    const word = await readReply(open, run, 'Type y for yes, or anything else as your reason for no: ');
    const confirmed = /^y(es)?$/i.test(word ?? '');
    return word === undefined
      ? undefined
      : resumeRun(open, { confirmed, answer: confirmed || /^no?$/i.test(word) ? undefined : word, by: 'terminal' });
  }
  let reply: string | undefined = '';
  while (reply === '') reply = await readReply(open, run, 'Answer (Ctrl-D to leave it for later): ');
  if (reply === undefined) return;
  const numbered = options.includes(reply) ? undefined : options[Number(reply) - 1];
  await resumeRun(open, { answer: numbered ?? reply, by: 'terminal' });
}

export async function accept(id: string, options: ServerOptions): Promise<void> {
  if (!isTerminal(stderr))
    throw new Refusal('Only a person can accept. Run this yourself, in an interactive terminal.');
  const open = openWithoutKey(id, options);
  const run = open.read();
  if (run.ending !== 'needs_review') throw new Refusal(`Run ${id} is ${statusOf(run)}, and has nothing to accept.`);
  const findings = (await findingsWithHunks(open)).filter(({ accepted }) => !accepted);
  const [accepted, declined]: [string[], string[]] = [[], []];
  for (const [index, { id: finding, rule, message, hunk, failing }] of findings.entries()) {
    say(stderr, `\nFinding ${index + 1} of ${findings.length}: ${rule}`, 'attention');
    say(stderr, indented(redact([message, ...failing.map(indented)].join('\n'))));
    const isRepeat = findings.slice(0, index).some((earlier) => earlier.hunk === hunk);
    for (const line of isRepeat ? [] : (hunk?.trimEnd().split('\n') ?? []))
      say(stderr, indented(line), line.startsWith('+') ? 'good' : line.startsWith('-') ? 'bad' : 'quiet');
    const reply = await readReply(open, run, 'Accept it? [y/N] ');
    if (reply === undefined) throw new Refusal(`\nNothing was accepted here. Run ${id} is ${statusOf(open.read())}.`);
    (/^y(es)?$/i.test(reply) ? accepted : declined).push(finding);
  }
  await acceptFindings(open, { by: 'terminal', accepted, declined });
  await finishWork(open.host);
  const next = open.read().ending === 'accepted' ? ` gatechart commit ${id} commits it.` : '';
  say(process.stdout, `Run ${id} is ${statusOf(open.read())}.${next}`);
  process.exitCode = exitCodeOf(open.read());
}

export async function approve(id: string, options: ServerOptions): Promise<void> {
  if (!isTerminal(process.stderr)) {
    throw new Refusal('Only a person can approve. Run this yourself, in an interactive terminal.');
  }
  const open = openWithoutKey(id, options);
  const run = open.read();
  const { question } = run;
  if (question?.type !== 'approval') throw new Refusal(`Run ${id} is ${statusOf(run)}, and has nothing to approve.`);
  if (statusOf(run) !== 'waiting') throw new Refusal(`Run ${id} is ${statusOf(run)}. Resume it, then approve.`);

  const isAllowed = await askApproval(open, run, question);
  if (isAllowed === undefined) throw new Refusal(`\nNothing was decided here. Run ${id} is ${statusOf(open.read())}.`);
  const isCommand = question.command !== undefined;
  const work = isCommand ? 'Running it.' : 'Allowed. Any checks that waited for it run now.';
  if (isAllowed) say(process.stderr, `${work} Keep this terminal open until it is done.`, 'quiet');
  await finishWork(open.host);

  const after = open.read();
  const report = after.scratch.findLast((told) => told.phase_id === question.phase_id && told.id > question.id);
  const outcome = isCommand ? 'The command was stopped' : isAllowed ? 'Allowed for this project' : 'Not allowed';
  say(process.stdout, report ? indented(report.text) : `${outcome}: the run is ${statusOf(after)}.`);
  if (after.ending) return;
  const alone = run.driver === 'api' ? `; if there is none, gatechart resume ${id}` : '';
  say(process.stdout, `The run goes on when its client next calls status${alone}.`, 'quiet');
}
