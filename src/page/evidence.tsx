import { useState } from 'preact/hooks';
import type { CheckResult } from '../gates/evidence.ts';
import type { RunPage } from '../service/run-page.ts';
import { printable } from '../visible.ts';
import { countsAboveZero, inWords } from '../wording.ts';
import { type Connection, read } from './connection.ts';
import { Problem, Section, Status } from './parts.tsx';
import { useAction } from './requests.ts';

/** The latest gate's results, or until there are any, the baseline's. */
export function Evidence({ connection, page }: { connection: Connection; page: RunPage }) {
  const { evidence, baseline, checks } = page;
  const results = evidence?.checks ?? baseline;
  const gist = evidence
    ? `gate ${inWords(evidence.verdict)} on tree ${evidence.tree.slice(0, 8)}`
    : `no gate yet${baseline ? '; this is from before the change' : ''}`;
  const planned = checks.length > 0 ? `To run: ${checks.map(({ command }) => command).join('; ')}` : undefined;
  return (
    <Section title="Evidence" gist={gist} isOpen>
      {evidence?.shown && <p class="prose">{printable(evidence.shown)}</p>}
      {results?.map((check) => (
        <Check key={check.log} connection={connection} run={page.run} check={check} />
      ))}
      {!results?.length && <p class="faint prose">{printable(planned ?? 'No checks were found in this project.')}</p>}
      <ul class="tests">
        {evidence?.fixed.slice(0, 20).map((name) => (
          <li key={name}>
            <span class="tag good">now passes</span> {printable(name)}
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Check({ connection, run, check }: { connection: Connection; run: string; check: CheckResult }) {
  const [log, setLog] = useState<string>();
  const { problem, act } = useAction();
  const loadLog = async () => setLog((await read(connection, { part: 'log', run, log: check.log })).text);
  const facts = [...countsAboveZero(check), `exit ${check.exit_code ?? 'none'}`, `${(check.ms / 1000).toFixed(1)} s`];
  return (
    <>
      <details onToggle={({ currentTarget }) => currentTarget.open && act(loadLog)}>
        <summary class="row">
          <Status status={check.outcome} />
          <strong>{printable(check.name)}</strong>
          <code class="grow">{printable(check.command)}</code>
          <span class="faint">{[...facts, ...(check.confined ? [] : ['unconfined'])].join(' · ')}</span>
        </summary>
        <Problem text={problem} />
        <pre class="output">{log === undefined ? 'Loading…' : printable(log) || 'It printed nothing.'}</pre>
      </details>
      <ul class="tests">
        {check.failures.map(({ name, age, file, line, message }) => (
          <li key={`${name} ${file} ${line}`}>
            <span class={`tag ${age === 'new' ? 'bad' : 'attention'}`}>{age} failure</span> {printable(name)}{' '}
            {file && <code class="faint">{printable(line ? `${file}:${line}` : file)}</code>}
            <pre class="faint message">{printable(message)}</pre>
          </li>
        ))}
      </ul>
    </>
  );
}
