import { useEffect, useRef, useState } from 'preact/hooks';
import type { RunPage } from '../service/run-page.ts';
import { printable } from '../visible.ts';
import { counted, elapsed, excerpt, inWords } from '../wording.ts';
import { Actions } from './actions.tsx';
import { Asking } from './asking.tsx';
import { Chart } from './chart.tsx';
import { PullRequest } from './commit.tsx';
import { type Connection, read } from './connection.ts';
import { Cost } from './cost.tsx';
import { Diff } from './diff.tsx';
import { Allowed, Evidence } from './evidence.tsx';
import { Markdown } from './markdown.tsx';
import { Outcome } from './outcome.tsx';
import { Fold, Lines, Lost, Section, Status } from './parts.tsx';
import { usePolled } from './requests.ts';
import { Tasks } from './tasks.tsx';
import { Timeline } from './timeline.tsx';

export function RunScreen({ connection, id }: { connection: Connection; id: string }) {
  const [whole, setWhole] = useState(false);
  const { value, problem, isLate, refresh } = usePolled<RunPage>(
    async (last) => {
      const version = whole && last?.earlier_entries ? undefined : last?.version;
      return (await read(connection, { part: 'run', run: id, version, whole })).page;
    },
    (last) => (last?.ending ? 5000 : 1000),
    String(whole),
  );
  const status = value && (value.undone ? 'undone' : value.status);
  useEffect(() => {
    if (value && status) document.title = `${inWords(status)}: ${printable(excerpt(value.task, 60))}`;
  }, [status]);
  return (
    <main>
      <header class="bar">
        <button type="button" class="link brand" onClick={() => connection.open(undefined)}>
          Runs
        </button>
        <span class="faint">/</span>
        {value?.parent && (
          <>
            <button type="button" class="link" onClick={() => connection.open(value.parent)}>
              Task list
            </button>
            <span class="faint">/</span>
          </>
        )}
        <code>{id}</code>
        <span role="status">{status && <Status status={status} />}</span>
      </header>
      <Lost text={isLate ? connection.silence : problem} />
      {value && <Run connection={connection} page={value} refresh={refresh} showAll={() => setWhole(true)} />}
    </main>
  );
}

function Run(props: { connection: Connection; page: RunPage; refresh(): void; showAll(): void }) {
  const { connection, page, refresh, showAll } = props;
  // A snapshot is not free, and a conversation can hold many of these pages.
  const files = usePolled(
    () => read(connection, { part: 'files', run: page.run }),
    () => (connection.isEmbedded && page.ending ? 120_000 : 10_000),
    page.files_version,
  );
  const title = useRef<HTMLHeadingElement>(null);
  const toTitle = () => title.current?.focus({ preventScroll: true });
  const isRoomy = !connection.isEmbedded;
  useEffect(() => void (isRoomy && toTitle()), []);
  const heading = excerpt(page.task.trim().split('\n', 1).join(), 160);
  const common = { connection, page, refresh };
  const edits = !page.read_only;
  return (
    <>
      <h1 ref={title} tabIndex={-1}>
        {printable(heading)}
      </h1>
      {heading !== page.task.trim() && (
        <Fold summary="The whole task" look="link">
          <p class="prose output">{printable(page.task)}</p>
        </Fold>
      )}
      {page.amendments.map((text) => (
        <p key={text} class="prose">
          <span class="tag attention">amended</span> {printable(text)}
        </p>
      ))}
      <div class="byline">
        <Facts page={page} />
        {!page.ending && <Actions {...common} hasChange={Boolean(files.value?.changes.length)} />}
      </div>
      <Asking {...common} leave={toTitle} />
      <div class={page.ending ? 'columns' : 'columns of-live'}>
        <div>
          {page.ending && <Outcome {...common} files={files.value} />}
          {page.children && <Tasks connection={connection} tasks={page.children} />}
          {page.notes.length > 0 && (
            <Section title="Notes" isOpen>
              <Lines items={page.notes} noun="notes" />
            </Section>
          )}
          <Allowed page={page} />
          {edits && <Evidence {...common} isOpen={isRoomy || page.evidence?.verdict !== 'passed'} />}
          {edits && <Diff {...common} files={files.value} problem={files.problem} isOpen={isRoomy} />}
          {edits && page.is_sound && page.diffstat && (
            <Section title="Pull request" gist="text to paste" isOpen={false}>
              <PullRequest connection={connection} run={page.run} />
            </Section>
          )}
          {page.plan && <Plan {...page.plan} />}
          <Timeline page={page} isOpen={isRoomy} showAll={showAll} />
        </div>
        <div>
          <Chart page={page} isOpen={isRoomy || !page.ending} />
          <Cost page={page} isOpen={isRoomy} />
        </div>
      </div>
    </>
  );
}

function Facts({ page }: { page: RunPage }) {
  const facts = [
    page.workflow,
    `${page.driver} driver`,
    page.kind,
    page.checkout && 'in a checkout of its own',
    !page.read_only && `iteration ${page.iteration} of ${page.max_iterations}`,
    !page.read_only && page.review && (page.review === 'skipped' ? 'no review' : `${page.review} review`),
    elapsed(page.started_at, page.ended_at ?? new Date().toISOString()),
    printable(page.project),
  ];
  return <p class="faint facts">{facts.filter(Boolean).join(' · ')}</p>;
}

function Plan({ steps, files }: NonNullable<RunPage['plan']>) {
  return (
    <Section title="Plan" gist={`${counted(steps.length, 'step')}, ${counted(files.length, 'file')}`} isOpen={false}>
      <Markdown text={steps.map((step, index) => `${index + 1}. ${step}`).join('\n')} />
      <Lines items={files} noun="files" />
    </Section>
  );
}
