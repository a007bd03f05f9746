import { useState } from 'preact/hooks';
import type { Question } from '../engine/run.ts';
import type { RunPage } from '../service/run-page.ts';
import { printable, sizeOf, spelledOut } from '../visible.ts';
import type { Connection } from './connection.ts';
import { Lines, Problem } from './parts.tsx';
import { useAction } from './requests.ts';

interface Props {
  connection: Connection;
  page: RunPage;
  /** `isInHand`: the server goes on by itself, so the client's model need not be told. */
  onReply(isInHand: boolean): void;
}

/** What a waiting, blocked or paused run needs from the person. Give it a key per question, so a draft stays with its own. */
export function Asking({ connection, page, onReply }: Props) {
  const { isBusy, problem, act } = useAction();
  const { run, status } = page;
  const question = status === 'waiting' ? page.question : undefined;
  const reply = (send: () => Promise<unknown>, isInHand: boolean) => act(() => send().then(() => onReply(isInHand)));
  const resume = (answer?: string | boolean) =>
    reply(
      () => connection.call('resume', typeof answer === 'boolean' ? { run, confirmed: answer } : { run, answer }),
      page.driver === 'api' && !connection.isEmbedded,
    );
  const { decide } = connection;
  const answerApproval = (allow: boolean) =>
    decide && question ? reply(() => decide({ run, question: question.id, allow }), false) : resume('no');
  return (
    <section class="panel attention asking" aria-label="Needs you" aria-busy={isBusy}>
      {question?.type === 'approval' ? (
        <Approval page={page} question={question} mayApprove={decide !== undefined} decide={answerApproval} />
      ) : status === 'paused' ? (
        <>
          <strong>The run is paused.</strong>
          <Lines items={page.reasons} />
          <button type="button" class="primary" onClick={() => resume()}>
            Resume
          </button>
        </>
      ) : (
        <Answering page={page} question={question} answer={resume} />
      )}
      <Problem text={problem} />
    </section>
  );
}

function Approval(props: { page: RunPage; question: Question; mayApprove: boolean; decide(allow: boolean): void }) {
  const { page, question, mayApprove, decide } = props;
  const { command } = question;
  return (
    <>
      {command === undefined ? (
        <>
          <strong>The run asks for a permission in {spelledOut(page.project)}</strong>
          <p class="prose">{printable(question.message)}</p>
        </>
      ) : (
        <>
          <strong>{question.phase_id} asks to run this once, outside the sandbox</strong>
          <pre class="command">{spelledOut(command)}</pre>
          <p class="faint">{sizeOf(command)}. It would have your files and the network in reach.</p>
        </>
      )}
      {!mayApprove && (
        <p>
          This page cannot show that it is you and not a model. To allow it, run{' '}
          <code class="copyable">gatechart approve {page.run}</code> in a terminal.
        </p>
      )}
      <div class="buttons">
        <button type="button" onClick={() => decide(false)}>
          Decline
        </button>
        {mayApprove && (
          <button type="button" class="primary" onClick={() => decide(true)}>
            {command === undefined ? 'Allow for this project' : 'Allow once'}
          </button>
        )}
      </div>
    </>
  );
}

/** Not a form: a host's sandbox need not let one be submitted. */
function Answering({
  page,
  question,
  answer,
}: {
  page: RunPage;
  question?: Question;
  answer(given: string | boolean): void;
}) {
  const [draft, setDraft] = useState('');
  const choices = question?.options ?? (question?.type === 'confirm' ? ['Yes', 'No'] : []);
  const send = () => draft.trim() && answer(draft);
  return (
    <>
      <strong>
        {question ? `A question from ${question.phase_id}` : 'An agent gave up. An answer reopens the run.'}
      </strong>
      <p class="prose">{printable(question?.message ?? page.reasons.join('\n'))}</p>
      <div class="buttons">
        {choices.map((choice) => (
          <button key={choice} type="button" onClick={() => answer(question?.options ? choice : choice === 'Yes')}>
            {printable(choice)}
          </button>
        ))}
      </div>
      <div class="reply">
        <textarea
          aria-label="Your answer"
          placeholder={`${choices.length > 0 ? 'Or in your own words' : 'Your answer'} (Ctrl+Enter sends)`}
          rows={2}
          onInput={({ currentTarget }) => setDraft(currentTarget.value)}
          onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && send()}
        />
        <button type="button" class="primary" disabled={!draft.trim()} onClick={send}>
          Send
        </button>
      </div>
    </>
  );
}
