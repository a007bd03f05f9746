import { useRef, useState } from 'preact/hooks';
import type { Question } from '../engine/run.ts';
import type { Action } from '../service/page-actions.ts';
import type { RunPage } from '../service/run-page.ts';
import { printable, sizeOf, spelledOut } from '../visible.ts';
import type { Connection } from './connection.ts';
import { Markdown } from './markdown.tsx';
import { Lines, Problem } from './parts.tsx';
import { useAction } from './requests.ts';

interface Props {
  connection: Connection;
  page: RunPage;
  refresh(): void;
  /** The controls that had the focus are about to go. */
  leave(): void;
}

/** A question that takes another's place ignores clicks for this long, since they were meant for the other. */
const readingMs = 1000;

/** What a waiting, blocked or paused run needs from the person. */
export function Asking({ connection, page, refresh, leave }: Props) {
  const { isBusy, problem, act } = useAction();
  const [needsNudge, setNeedsNudge] = useState(false);
  const { run, status, asked } = page;
  const question = status === 'waiting' ? page.question : undefined;
  const isAsking = ['waiting', 'blocked', 'paused'].includes(status);
  const shown = useRef({ asked, isAsking, since: -Infinity });
  if (shown.current.asked !== asked) {
    shown.current = { asked, isAsking, since: shown.current.isAsking ? performance.now() : -Infinity };
  }

  /** `isInHand`: the server goes on by itself, so the client's model need not be told. */
  const reply = (action: Action, isInHand: boolean) =>
    act(async () => {
      if (performance.now() - shown.current.since < readingMs) {
        throw new Error('This question has only just replaced another, so your answer was not sent.');
      }
      await connection.act(action).finally(refresh);
      if (document.activeElement?.closest('.asking')) leave();
      if (!isInHand) setNeedsNudge(!(await connection.nudge(run)));
    });
  const resume = (answer?: string | boolean) =>
    reply(
      typeof answer === 'boolean' ? { run, asked, confirmed: answer } : { run, asked, answer },
      page.driver === 'api' && !connection.isEmbedded,
    );
  const { mayDecide } = connection;
  const decide = (allow: boolean) =>
    mayDecide && question ? reply({ run, question: question.id, allow }, false) : resume('no');
  return (
    <>
      {isAsking && (
        <section key={asked} class="panel attention asking" aria-label="Needs you" aria-busy={isBusy}>
          {question?.type === 'approval' ? (
            <Approval page={page} question={question} mayApprove={mayDecide} decide={decide} />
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
        </section>
      )}
      <Problem text={problem} />
      {needsNudge && status === 'running' && <p class="faint">If the run's client has stopped, tell it to carry on.</p>}
    </>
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
  const isOfPlan = page.graph.nodes.some(({ kind, label }) => kind === 'confirm' && label === question?.phase_id);
  const files = (isOfPlan && page.plan?.files) || [];
  const send = () => draft.trim() && answer(draft);
  return (
    <>
      <strong>
        {!question && 'The run cannot go on without you.'}
        {question && (isOfPlan ? 'The run waits for your word' : `A question from ${question.phase_id}`)}
      </strong>
      <Markdown text={question?.message ?? page.reasons.join('\n\n')} />
      {files.length > 0 && (
        <div>
          <p class="faint">It plans to change:</p>
          <Lines items={files} noun="files" />
        </div>
      )}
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
