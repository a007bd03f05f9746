import { setTimeout as sleep } from 'node:timers/promises';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { ElicitRequestFormParams, ElicitResult, RequestId } from '@modelcontextprotocol/sdk/types.js';
import { type Output, type Question, type Run, statusOf } from '../engine/run.ts';
import { type RunView, viewOf } from '../engine/view.ts';
import { describeView } from '../engine/view-text.ts';
import { limits } from '../limits.ts';
import { messageOf } from '../refusal.ts';
import type { Waiter } from '../service/host.ts';
import type { OpenRun } from '../tools/open-run.ts';
import { printable, sizeOf, spelledOut } from '../visible.ts';
import type { Loaded } from './server.ts';

interface Call {
  id: RequestId;
  name: string;
  arguments?: Output;
  startedAt: number;
  waiter: Waiter;
}

/** A form that a client was sent. It outlives the call that sent it, so a late answer still counts. */
interface Dialog {
  questionId: number;
  isOpen: boolean;
  /** Resolves once the answer is recorded, or none will come. */
  closed: Promise<unknown>;
}

const dayMs = 24 * 60 * 60 * 1000;

/** By connection, then by run. A form that got no answer stays here, so that each call does not send it again. */
const dialogs = new WeakMap<Server, Map<string, Dialog>>();

const waitsFor = (run: Run, { id }: Question) => statusOf(run) === 'waiting' && run.question?.id === id;

async function showForm(
  server: Server,
  { service, host }: Loaded,
  open: OpenRun,
  question: Question,
  callId: RequestId,
) {
  const [withdrawn, replied] = [new AbortController(), new AbortController()];
  // An answer by another route, or the run's end, takes the form away.
  open
    .until((run) => !waitsFor(run, question), replied.signal)
    .catch(() => {})
    .then(() => replied.signal.aborted || withdrawn.abort());
  const reply = await server
    .elicitInput(formOf(question), { relatedRequestId: callId, signal: withdrawn.signal, timeout: dayMs })
    .catch(() => undefined);
  replied.abort();

  const answer = reply && answerIn(reply, question);
  if (answer === undefined || !waitsFor(open.read(), question)) return;
  if (question.type === 'approval') await service.decide(host, open, question.id, answer === 'yes');
  else await service.resumeRun(host, open, answer);
}

function dialogFor(server: Server, loaded: Loaded, open: OpenRun, question: Question, call: Call): Dialog {
  const own = dialogs.get(server) ?? new Map<string, Dialog>();
  const known = own.get(open.id);
  if (known?.questionId === question.id && (known.isOpen || call.name !== 'resume')) return known;
  const closed = showForm(server, loaded, open, question, call.id)
    .catch((error) => console.error(`gatechart: the user's answer was not taken: ${messageOf(error)}`))
    .finally(() => {
      dialog.isOpen = false;
    });
  const dialog = { questionId: question.id, isOpen: true, closed };
  dialogs.set(server, own.set(open.id, dialog));
  return dialog;
}

/** `status` waits only as long as it was asked to, but long enough to hear a client with no user say so. */
function deadlineOf({ name, arguments: args, startedAt }: Call): number {
  const asked = name === 'status' ? Math.max(Number(args?.wait) || 0, 1) * 1000 : limits.callMs;
  return startedAt + Math.min(asked, limits.callMs);
}

/** Puts each question that the run asks before the call's deadline, and gives the view after the last. */
async function viewAfterAnswers(server: Server, loaded: Loaded, open: OpenRun, first: RunView, call: Call) {
  const deadline = deadlineOf(call);
  let view = first;
  while (view.status === 'waiting' && view.question) {
    const { question } = view;
    const dialog = dialogFor(server, loaded, open, question, call);
    call.waiter.progress?.('waiting for the user');
    const done = new AbortController();
    const late = sleep(Math.max(deadline - Date.now(), 0), undefined, { signal: done.signal }).catch(() => {});
    await Promise.race([dialog.closed, late]);
    done.abort();
    view = await loaded.service.viewWhenNeeded(open, deadline, call.waiter);
    if (view.question?.id !== question.id) continue;
    const next = `The user has this question in a dialog. Do not answer for them: call status {run: "${open.id}", wait: 40}.`;
    return dialog.isOpen ? { ...view, next } : view;
  }
  return view;
}

/** If a call left its run waiting, asks the user and rewrites the call's result to follow from their answer. */
export async function withAnswers(server: Server, loaded: Loaded, call: Call, result: string | Output) {
  const isWaiting = typeof result === 'string' ? result.includes('Status: waiting') : result.status === 'waiting';
  const id = typeof result === 'string' ? call.arguments?.run : result.run;
  if (!isWaiting || typeof id !== 'string' || call.name === 'undo') return result;
  const open = loaded.service.openRun(loaded.host, id);
  const before = open.read();
  const waiting = viewOf(open.setup.workflow, before);
  if (typeof result !== 'string') return viewAfterAnswers(server, loaded, open, waiting, call);

  const account = describeView(waiting);
  if (!result.endsWith(account)) return result;
  const view = await viewAfterAnswers(server, loaded, open, waiting, call);
  const after = open.read();
  const answers = after.answers.slice(before.answers.length).map(({ answer }) => `The user answered: ${answer}`);
  const news = after.scratch.filter((message) => message.id > before.clock).map(({ text }) => text);
  const knownBriefs = Object.values(before.phases).flatMap(({ brief }) => brief ?? []);
  return result.slice(0, -account.length) + [...answers, ...news, describeView(view, knownBriefs)].join('\n\n');
}

type Fields = ElicitRequestFormParams['requestedSchema']['properties'];

function fieldsOf({ type, options, command }: Question): Fields {
  switch (type) {
    case 'text':
      return { answer: { type: 'string', title: 'Answer' } };
    case 'select':
      return { answer: { type: 'string', title: 'Answer', enum: options } };
    case 'confirm':
      return { answer: { type: 'boolean', title: 'Yes' }, correction: { type: 'string', title: 'Anything to change' } };
    case 'approval':
      // A client that accepts forms by itself, with their defaults, must not thereby allow anything.
      return {
        answer: { type: 'boolean', title: command ? 'Allow it once' : 'Allow it for this project', default: false },
      };
  }
}

/** A model chose the command, so none of it may be hidden from the person who allows it. */
function textOf({ message, command }: Question): string {
  if (command === undefined) return printable(message);
  const [request = ''] = message.split('\n');
  return `${printable(request)} (${sizeOf(command)})\n\n${spelledOut(command)}`;
}

/** A question as an elicitation form. */
function formOf(question: Question): ElicitRequestFormParams {
  return {
    message: textOf(question),
    requestedSchema: { type: 'object', properties: fieldsOf(question), required: ['answer'] },
  };
}

/** The person's answer in words, if they gave one. Headless clients `cancel` every form, so that is no refusal. */
function answerIn({ action, content = {} }: ElicitResult, { type }: Question): string | undefined {
  const { answer, correction = '' } = content;
  if (action === 'cancel') return undefined;
  if (type === 'text' || type === 'select') return (action === 'accept' && String(answer ?? '').trim()) || undefined;
  if (action === 'decline') return 'no';
  if (typeof answer !== 'boolean') return undefined;
  return [answer ? 'yes' : 'no', String(correction).trim()].filter(Boolean).join('. ');
}
