import { useRef, useState } from 'preact/hooks';
import type { RunPage } from '../service/run-page.ts';
import { printable } from '../visible.ts';
import { elapsed } from '../wording.ts';
import { Asking } from './asking.tsx';
import { Chart } from './chart.tsx';
import { type Connection, read } from './connection.ts';
import { Cost } from './cost.tsx';
import { Diff } from './diff.tsx';
import { Evidence } from './evidence.tsx';
import { Lines, Problem, Section, Status } from './parts.tsx';
import { usePolled } from './requests.ts';
import { Stopping } from './stopping.tsx';
import { Timeline } from './timeline.tsx';

export function RunScreen({ connection, id }: { connection: Connection; id: string }) {
  const { value, problem, refresh } = usePolled<RunPage>(
    async (last) => (await read(connection, { part: 'run', run: id, version: last?.version })).page,
    (last) => (last?.ending ? 5000 : 1000),
  );
  return (
    <main>
      <header class="bar">
        <button type="button" class="link brand" onClick={() => connection.open(undefined)}>
          Runs
        </button>
        <span class="faint">/</span>
        <code>{id}</code>
        <span role="status">{value && <Status status={value.undone ? 'undone' : value.status} />}</span>
      </header>
      <Problem text={problem} />
      {value && <Run connection={connection} page={value} refresh={refresh} />}
    </main>
  );
}

function Run({ connection, page, refresh }: { connection: Connection; page: RunPage; refresh(): void }) {
  // A snapshot is not free, and a conversation can hold many of these pages.
  const files = usePolled(
    () => read(connection, { part: 'files', run: page.run }),
    () => (connection.isEmbedded && page.ending ? 120_000 : 10_000),
    page.files_version,
  );
  const [needsNudge, setNeedsNudge] = useState(false);
  const title = useRef<HTMLHeadingElement>(null);
  const isRoomy = !connection.isEmbedded;
  const changedSince = (page.ending && !page.undone && files.value?.changed_since) || [];
  const isAsking = ['waiting', 'blocked', 'paused'].includes(page.status);

  async function afterReply(isInHand: boolean) {
    // The controls that had the focus are about to go.
    if (document.activeElement?.closest('.asking')) title.current?.focus({ preventScroll: true });
    refresh();
    if (!isInHand) setNeedsNudge(!(await connection.nudge(page.run)));
  }

  return (
    <>
      <h1 ref={title} tabIndex={-1} class="prose">
        {printable(page.task)}
      </h1>
      <Stopping connection={connection} page={page} refresh={refresh} facts={<Facts page={page} />} />
      {isAsking && (
        <Asking key={`${page.status} ${page.question?.id}`} connection={connection} page={page} onReply={afterReply} />
      )}
      {needsNudge && page.status === 'running' && (
        <p class="faint">If the run's client has stopped, tell it to carry on.</p>
      )}
      {changedSince.length > 0 && (
        <div class="panel attention">
          <strong>Files have changed since the checks ran, so the evidence is not about them.</strong>
          <Lines items={changedSince.slice(0, 20)} />
        </div>
      )}
      <div class="columns">
        <Chart page={page} />
        <div>
          <Outcome page={page} showsReasons={!isAsking} />
          {!page.read_only && <Evidence connection={connection} page={page} />}
          {!page.read_only && <Diff page={page} files={files.value} problem={files.problem} isOpen={isRoomy} />}
          <Timeline page={page} isOpen={isRoomy} />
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
    !page.read_only && `iteration ${page.iteration} of ${page.max_iterations}`,
    !page.read_only && page.review && (page.review === 'skipped' ? 'no review' : `${page.review} review`),
    elapsed(page.started_at, page.ended_at ?? new Date().toISOString()),
    printable(page.project),
  ];
  return <p class="faint facts">{facts.filter(Boolean).join(' · ')}</p>;
}

function Outcome({ page, showsReasons }: { page: RunPage; showsReasons: boolean }) {
  const summary = page.summary === page.diffstat ? undefined : page.summary;
  const remarks = [...(showsReasons ? page.reasons : []), ...(page.notes ?? [])];
  if (!summary && remarks.length === 0) return null;
  return (
    <Section title={page.ending ? 'Outcome' : 'Notes'} isOpen>
      {summary && <p class="prose">{printable(summary)}</p>}
      <Lines items={remarks} />
    </Section>
  );
}
