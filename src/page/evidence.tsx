import { useMemo } from 'preact/hooks';
import type { Failure } from '../checks/check.ts';
import type { CheckResult } from '../gates/evidence.ts';
import { attempt } from '../refusal.ts';
import type { RunPage } from '../service/run-page.ts';
import { printable, spelledOut } from '../visible.ts';
import { counted, countsAboveZero, elapsed, inWords } from '../wording.ts';
import type { Connection } from './connection.ts';
import { Few, Fold, Lines, Problem, Section, Status } from './parts.tsx';
import { useText } from './requests.ts';

interface OfRun {
  connection: Connection;
  run: string;
}

/** The latest gate's results, and folded below them the earlier ones, back to the baseline. */
export function Evidence({ connection, page, isOpen }: { connection: Connection; page: RunPage; isOpen: boolean }) {
  const { run, evidence, baseline = [], checks } = page;
  const results = evidence?.checks ?? baseline;
  const listOf = (some: CheckResult[]) =>
    some.map((check) => <Check key={check.log} connection={connection} run={run} check={check} />);
  const planned = checks.length > 0 ? `To run: ${checks.map(({ command }) => command).join('; ')}` : undefined;
  const gist = [evidence ? `on tree ${evidence.tree.slice(0, 8)}` : 'before the change', tally(results)].join(': ');
  const earlier = page.earlier_gates.map(({ at, verdict, reasons, checks }, index) => (
    <Fold key={at} summary={<Earlier name={`Gate ${index + 1}, at ${elapsed(page.started_at, at)}`} gist={verdict} />}>
      <div class="inner">
        <Lines items={reasons} />
        {checks.map(({ name, outcome, log }) => (
          <Fold key={log} summary={<Headline name={name} outcome={outcome} />}>
            <Log connection={connection} run={run} log={log} />
          </Fold>
        ))}
      </div>
    </Fold>
  ));
  return (
    <Section title="Checks" gist={results.length > 0 ? gist : 'none has run'} isOpen={isOpen}>
      {listOf(results)}
      {results.length === 0 && (
        <p class="faint prose">{printable(planned ?? 'No checks were found in this project.')}</p>
      )}
      {earlier.toReversed()}
      {evidence && baseline.length > 0 && (
        <Fold summary={<Earlier name="Before the change" gist={tally(baseline)} />}>
          <div class="inner">{listOf(baseline)}</div>
        </Fold>
      )}
    </Section>
  );
}

function tally(results: CheckResult[]): string {
  const outcomes = results.map(({ outcome }) => outcome);
  const count = (outcome: string) => outcomes.filter((each) => each === outcome).length;
  return [...new Set(outcomes)].map((outcome) => `${counted(count(outcome), 'check')} ${inWords(outcome)}`).join(', ');
}

function Earlier({ name, gist }: { name: string; gist: string }) {
  return (
    <span class="faint grow">
      {name}: {inWords(gist)}
    </span>
  );
}

function Headline({
  name,
  outcome,
  command,
  facts,
}: {
  name: string;
  outcome: string;
  command?: string;
  facts?: string;
}) {
  return (
    <>
      <Status status={outcome} />
      <strong>{printable(name)}</strong>
      <code class="grow">{printable(command ?? '')}</code>
      <span class="faint">{facts ? `${facts} · log` : 'log'}</span>
    </>
  );
}

function Check({ connection, run, check }: OfRun & { check: CheckResult }) {
  const { all_failures: log } = check;
  const { pieces, problem } = useText(connection, log ? { part: 'log', run, log } : undefined);
  const failures: Failure[] =
    useMemo(() => attempt(() => JSON.parse(pieces?.join('') ?? '')), [pieces]) ?? check.failures;
  const facts = [...countsAboveZero(check), `exit ${check.exit_code ?? 'none'}`, `${(check.ms / 1000).toFixed(1)} s`];
  return (
    <>
      <Fold summary={<Headline {...check} facts={[...facts, ...(check.confined ? [] : ['unconfined'])].join(' · ')} />}>
        <Log connection={connection} run={run} log={check.log} />
      </Fold>
      {failures.length > 0 && (
        <div class="inner failures">
          <Few items={failures} most={10} noun="failures">
            {(shown) => shown.map((failure, index) => <Failed failure={failure} isOpen={index < 2} />)}
          </Few>
          <Problem text={problem} />
        </div>
      )}
    </>
  );
}

function Failed({ failure: { name, age, file, line, message }, isOpen }: { failure: Failure; isOpen: boolean }) {
  const summary = (
    <>
      <span class={`tag ${age === 'new' ? 'bad' : 'attention'}`}>{age} failure</span>{' '}
      <span class="grow">{printable(name)}</span>
      {file && <code class="faint">{printable(line ? `${file}:${line}` : file)}</code>}
    </>
  );
  return (
    <Fold summary={summary} isOpen={isOpen && age === 'new'}>
      <pre class="output">{printable(message) || 'The log may say more.'}</pre>
    </Fold>
  );
}

/** It opens at its end, where runners sum up. */
function Log({ connection, run, log }: OfRun & { log: string }) {
  const { pieces, problem } = useText(connection, { part: 'log', run, log });
  const drawn = useMemo(() => pieces?.filter(Boolean).map((piece) => <pre>{printable(piece)}</pre>), [pieces]);
  if (!drawn) return problem ? <Problem text={problem} /> : <p class="faint loading">Loading…</p>;
  return (
    <div class="output log">
      <div>{drawn.length > 0 ? drawn : 'It printed nothing.'}</div>
    </div>
  );
}

/** What ran outside the sandbox, and what came of it. */
export function Allowed({ page: { allowed, ending } }: { page: RunPage }) {
  if (allowed.length === 0) return null;
  return (
    <Section title="Allowed commands" gist={`${allowed.length} outside the sandbox`} isOpen={!ending}>
      {allowed.map(({ command, result }) => (
        <>
          <pre class="command">{spelledOut(command)}</pre>
          <pre class="output">{printable(result ?? (ending ? 'It did not finish.' : 'No result yet.'))}</pre>
        </>
      ))}
    </Section>
  );
}
