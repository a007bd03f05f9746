import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { ElicitRequestFormParams, ElicitResult, RequestId } from '@modelcontextprotocol/sdk/types.js';
import { oncePerObject } from '../collections.ts';
import { callDeadline, resultBy } from '../deadline.ts';
import { messageOf, Refusal } from '../refusal.ts';
import type { Answer, OpenRun, Reply, Waiter } from '../service/index.ts';
import { type Output, type Question, type Run, type RunView, statusOf, until } from '../service/index.ts';
import { printable, sizeOf, spelledOut } from '../visible.ts';
import { formForFindings, howToAccept } from './findings.ts';
import type { Loaded } from './server.ts';

interface Call {
  id: RequestId;
  name: string;
  arguments?: Output;
  startedAt: number;
  waiter: Waiter;
}

/** Something to put to the user. */
interface Form {
  /** Tells it from the run's other forms. */
  key: string;
  params: ElicitRequestFormParams;
  isWanted(run: Run): boolean;
  take(reply: ElicitResult): Promise<void>;
}

/** A form that a client was sent. It outlives the call that sent it, so a late answer still counts. */
interface Dialog {
  key: string;
  isOpen: boolean;
  /** Resolves once the answer is recorded, or none will come; with the reason, if it was refused. */
  closed: Promise<{ refusal?: string }>;
}

const dayMs = 24 * 60 * 60 * 1000;

/** By connection, then by run. A form that got no answer stays here, so that each call does not send it again. */
const dialogsOf = oncePerObject((_: Server) => new Map<string, Dialog>());

async function showForm(server: Server, open: OpenRun, form: Form, callId: RequestId) {
  const [withdrawn, replied] = [new AbortController(), new AbortController()];
  // An answer by another route, or the run's end, takes the form away.
  until(open, (run) => !form.isWanted(run), replied.signal)
    .catch(() => {})
    .then(() => replied.signal.aborted || withdrawn.abort());
  const reply = await server
    .elicitInput(form.params, { relatedRequestId: callId, signal: withdrawn.signal, timeout: dayMs })
    .catch(() => undefined);
  replied.abort();
  // Headless clients `cancel` every form, so that is no refusal.
  if (reply && reply.action !== 'cancel' && form.isWanted(open.read())) await form.take(reply);
}

function dialogFor(server: Server, open: OpenRun, form: Form, call: Call): Dialog {
  const known = dialogsOf(server).get(open.id);
  if (known?.key === form.key && (known.isOpen || call.name !== 'resume')) return known;
  const closed = showForm(server, open, form, call.id)
    .then(
      () => ({}),
      (error) => {
        console.error(`gatechart: the user's answer was not taken: ${messageOf(error)}`);
        return { refusal: messageOf(error) };
      },
    )
    .finally(() => {
      dialog.isOpen = false;
    });
  const dialog = { key: form.key, isOpen: true, closed };
  dialogsOf(server).set(open.id, dialog);
  return dialog;
}

function questionForm({ service }: Loaded, open: OpenRun, question: Question): Form {
  return {
    key: String(question.id),
    params: formOf(question),
    isWanted: (run) => statusOf(run) === 'waiting' && run.question?.id === question.id,
    async take(reply) {
      const answer = answerIn(reply, question);
      if (answer === undefined) return;
      if (question.type === 'approval') await service.decide(open, question.id, answer.confirmed === true);
      else await service.resumeRun(open, { ...answer, by: 'form' });
    },
  };
}

async function findingsForm({ service }: Loaded, open: OpenRun): Promise<Form> {
  const findings = (await service.findingsWithHunks(open)).filter(({ accepted }) => !accepted);
  const ids = findings.map(({ id }) => id);
  return {
    key: 'findings',
    params: formForFindings(open.id, findings),
    isWanted: (run) => run.ending === 'needs_review',
    take({ action, content }) {
      const accepted = ids.filter((id) => action === 'accept' && content?.[id] === true);
      return service.acceptFindings(open, {
        by: 'form',
        accepted,
        declined: ids.filter((id) => !accepted.includes(id)),
      });
    },
  };
}

const inDialog = ({ id }: OpenRun) =>
  `The user has this in a dialog. Do not answer for them: call status {run: "${id}", wait: 40}.`;

/** `resume` puts a run's findings to the user, and `status` waits for a form that is open. */
async function viewAfterFindings(server: Server, loaded: Loaded, open: OpenRun, view: RunView, call: Call) {
  const isAsking = call.name === 'resume';
  const dialog = isAsking
    ? dialogFor(server, open, await findingsForm(loaded, open), call)
    : dialogsOf(server).get(open.id);
  if (!dialog?.isOpen) return view;
  call.waiter.progress?.('waiting for the user');
  const { refusal } = (await resultBy(deadlineOf(call), dialog.closed)) ?? {};
  if (refusal) throw new Refusal(refusal);
  const after = await loaded.service.viewWhenNeeded(open, deadlineOf(call), call.waiter);
  if (dialog.isOpen) return { ...after, next: inDialog(open) };
  return after.status === 'needs_review'
    ? { ...after, next: await howToAccept(server, loaded.host, after, true) }
    : after;
}

/** `status` waits only as long as it was asked to, but long enough to hear a client with no user say so. */
function deadlineOf({ name, arguments: args, startedAt }: Call): number {
  return callDeadline(name === 'status' ? Math.max(Number(args?.wait) || 0, 1) : undefined, startedAt);
}

/** Puts each question that the run asks before the call's deadline, and gives the view after the last. */
async function viewAfterAnswers(server: Server, loaded: Loaded, open: OpenRun, first: RunView, call: Call) {
  const deadline = deadlineOf(call);
  let view = first;
  while (view.status === 'waiting' && view.question) {
    const { question } = view;
    const dialog = dialogFor(server, open, questionForm(loaded, open, question), call);
    call.waiter.progress?.('waiting for the user');
    await resultBy(deadline, dialog.closed);
    view = await loaded.service.viewWhenNeeded(open, deadline, call.waiter);
    if (view.question?.id !== question.id) continue;
    return dialog.isOpen ? { ...view, next: inDialog(open) } : view;
  }
  return view;
}

/** A call's reply. If its run is waiting, the user is asked, and it says what came of that instead. */
export async function withAnswers(server: Server, loaded: Loaded, call: Call, reply: Reply): Promise<Reply> {
  if (!reply.view || call.name === 'undo') return reply;
  const open = loaded.service.openRun(loaded.host, reply.view.run);
  if (reply.view.status === 'needs_review' && reply.text === undefined)
    return { view: await viewAfterFindings(server, loaded, open, reply.view, call) };
  if (reply.view.status !== 'waiting') return reply;
  const before = open.read();
  const view = await viewAfterAnswers(server, loaded, open, reply.view, call);
  if (reply.text === undefined) return { view };
  const answers = open.read().answers.slice(before.answers.length);
  const text = [reply.text, ...answers.map(({ answer }) => `The user answered: ${answer}`)].join('\n\n');
  return { text, view, known: Object.values(before.phases).flatMap(({ brief }) => brief ?? []) };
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

/** The person's answer, if they gave one. */
function answerIn({ action, content = {} }: ElicitResult, { type }: Question): Answer | undefined {
  const { answer = '', correction = '' } = content;
  if (type === 'text' || type === 'select')
    return action === 'accept' && String(answer).trim() ? { answer: String(answer) } : undefined;
  if (action === 'decline') return { confirmed: false };
  return typeof answer === 'boolean' ? { confirmed: answer, answer: String(correction) } : undefined;
}
