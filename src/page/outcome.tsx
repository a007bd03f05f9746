import { groupBy } from '../collections.ts';
import type { PageReplies, RunPage } from '../service/run-page.ts';
import { printable } from '../visible.ts';
import { ago, counted, inWords } from '../wording.ts';
import { Actions } from './actions.tsx';
import { type Connection, read } from './connection.ts';
import { Patch } from './diff.tsx';
import { Markdown } from './markdown.tsx';
import { Few, Lines, Problem, Sentence, toneOf } from './parts.tsx';
import { useAction, useLoaded } from './requests.ts';

type Finding = RunPage['findings'][number];

interface Props {
  connection: Connection;
  page: RunPage;
  files: PageReplies['files'] | undefined;
  refresh(): void;
}

function headlineOf({ ending, undone, findings, read_only }: RunPage): string {
  if (undone) return 'Undone: the files are as they were';
  const open = findings.filter(({ accepted }) => !accepted).length;
  const headlines = {
    verified: 'Verified',
    needs_review: `${counted(open, 'finding')} for you to judge`,
    accepted: 'Accepted, not verified',
    completed: read_only ? 'Completed' : 'Completed, with no code to verify',
    failed: 'Failed',
    cancelled: 'Cancelled',
  };
  return ending ? headlines[ending] : '';
}

/** What an ended run comes to, in the order in which a person needs it, and what they can do about it. */
export function Outcome({ connection, page, files, refresh }: Props) {
  const { undone, ending = '', commit } = page;
  const summary = page.summary === page.diffstat ? undefined : page.summary;
  const changedSince = (!undone && !commit && files?.changed_since) || [];
  return (
    <section class={`outcome ${toneOf(undone ? 'undone' : ending)}`} aria-label="Outcome">
      <h2>
        {headlineOf(page)}
        {commit && <code class="faint"> committed as {commit.slice(0, 10)}</code>}
      </h2>
      {page.checkout && !undone && (
        <p>
          Not merged: your project is untouched, and the work is in{' '}
          <code class="copyable">{printable(page.checkout)}</code>
        </p>
      )}
      {changedSince.length > 0 && (
        <div class="panel attention">
          <strong>Files have changed since the checks ran, so the evidence is not about them.</strong>
          <Lines items={changedSince} noun="files" />
        </div>
      )}
      {page.findings.length > 0 ? (
        <Findings connection={connection} page={page} refresh={refresh} />
      ) : (
        <Lines items={page.reasons} noun="reasons" />
      )}
      <Shown page={page} />
      {summary && (
        <div>
          {!page.read_only && <h3 class="faint">In the agent's words</h3>}
          <Markdown text={summary} />
        </div>
      )}
      <Actions connection={connection} page={page} refresh={refresh} hasChange={Boolean(files?.changes.length)} />
    </section>
  );
}

function Findings({ connection, page, refresh }: Omit<Props, 'files'>) {
  const { run, findings } = page;
  const { isBusy, problem, act } = useAction();
  const hunks = useLoaded(() => read(connection, { part: 'hunks', run }));
  const isOneOfSeveral = findings.length > 1 && page.ending === 'needs_review' && connection.mayDecide;
  const accept = ({ id }: Finding) => act(() => connection.act({ run, accept: [id] }).finally(refresh));
  const groups = [...groupBy(findings, ({ id, file, run }) => (file ? `${run} ${file}` : id)).values()];
  return (
    <div class="findings" aria-busy={isBusy}>
      {groups.map((group) => {
        const hunk = hunks.value?.find(({ ids }) => ids.some((id) => id === group[0]?.id))?.hunk;
        const lines = group.map(({ line }) => line);
        return (
          <article key={group[0]?.id} class="finding">
            {group.map((finding) => (
              <Claim key={finding.id} finding={finding} accept={isOneOfSeveral ? accept : undefined} />
            ))}
            {hunk && <Patch text={hunk} most={30} about={lines} />}
          </article>
        );
      })}
      <Problem text={problem ?? hunks.problem} />
    </div>
  );
}

function Claim({ finding, accept }: { finding: Finding; accept?(finding: Finding): void }) {
  const { rule, file, line, message, accepted } = finding;
  return (
    <div class="claim">
      <div>
        <span class={`tag ${accepted ? 'faint' : 'attention'}`}>{rule.replaceAll('-', ' ')}</span>{' '}
        {file && <code class="faint">{printable(line ? `${file}:${line}` : file)}</code>}
        <p>
          <Sentence text={message} />
        </p>
        {accepted && (
          <p class="good">
            Accepted by {printable(accepted.user)} in the {inWords(accepted.by)}, {ago(accepted.at)}
          </p>
        )}
      </div>
      {accept && (
        // It stays once accepted, so that the keyboard keeps its place.
        <button type="button" aria-disabled={Boolean(accepted)} onClick={() => accepted || accept(finding)}>
          {accepted ? 'Accepted' : 'Accept'}
        </button>
      )}
    </div>
  );
}

/** The gate's word on whether the checks show the change, and the tests that it does not name itself. */
function Shown({ page: { evidence } }: { page: RunPage }) {
  if (!evidence?.shown) return null;
  const { shown, shown_by, fixed } = evidence;
  const tests = [...new Set([...shown_by, ...fixed])].filter((name) => !shown.includes(`"${name}"`));
  return (
    <div>
      <Sentence text={shown} />
      <Few items={tests} most={5} noun="tests">
        {(names) => (
          <ul class="shown">
            {names.map((name) => (
              <li key={name}>
                <span class="tag good">{shown_by.includes(name) ? 'shows it' : 'now passes'}</span> {printable(name)}
              </li>
            ))}
          </ul>
        )}
      </Few>
    </div>
  );
}
