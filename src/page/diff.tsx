import { useMemo, useState } from 'preact/hooks';
import type { PageReplies, RunPage } from '../service/run-page.ts';
import { printable } from '../visible.ts';
import { counted } from '../wording.ts';
import type { Connection } from './connection.ts';
import { Few, Fold, Problem, Section } from './parts.tsx';
import { excerptOf, type Row, rowsOf } from './patch.ts';
import { useText } from './requests.ts';

type Files = PageReplies['files'];

/** A change up to this size starts unfolded. */
const small = { files: 6, lines: 200 };

interface Props {
  connection: Connection;
  page: RunPage;
  files: Files | undefined;
  problem: string | undefined;
  isOpen: boolean;
}

/** Every changed file. Its diff is loaded when it is unfolded. */
export function Diff({ connection, page, files, problem, isOpen }: Props) {
  const [filter, setFilter] = useState('');
  const [unfolded, setUnfolded] = useState<boolean>();
  const { changes = [], trees } = files ?? {};
  const sum = (side: 'added' | 'removed') => changes.reduce((total, change) => total + change[side], 0);
  const isSmall = changes.length <= small.files && sum('added') + sum('removed') <= small.lines;
  const matching = changes.filter(({ path }) => path.toLowerCase().includes(filter.trim().toLowerCase()));
  const flagged = new Set(page.evidence?.findings.map(({ file }) => file));
  const gist = (
    <>
      {counted(changes.length, 'file')} <Counts added={sum('added')} removed={sum('removed')} />
      {page.undone && ', undone'}
    </>
  );
  return (
    <Section title="Diff" gist={files && (changes.length > 0 ? gist : 'no change')} isOpen={isOpen}>
      <Problem text={problem} />
      {changes.length > small.files && (
        <div class="bar">
          <input
            type="search"
            aria-label="Filter files"
            placeholder="Filter files"
            value={filter}
            onInput={({ currentTarget }) => setFilter(currentTarget.value)}
          />
          {matching.length <= 100 && (
            <button type="button" onClick={() => setUnfolded(!unfolded)}>
              {unfolded ? 'Fold all' : 'Unfold all'}
            </button>
          )}
        </div>
      )}
      <Few items={matching} most={100} noun="files">
        {(shown) => (
          <ul class="files">
            {shown.map((change) => (
              <li key={change.path}>
                <Fold
                  summary={<FileName change={change} isFlagged={flagged.has(change.path)} />}
                  isOpen={matching.length <= 100 && (unfolded ?? isSmall)}
                >
                  {trees && <FileDiff connection={connection} run={page.run} path={change.path} trees={trees} />}
                </Fold>
              </li>
            ))}
          </ul>
        )}
      </Few>
    </Section>
  );
}

function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts">
      <span class="good">+{added.toLocaleString('en')}</span> <span class="bad">−{removed.toLocaleString('en')}</span>
    </span>
  );
}

function FileName({ change, isFlagged }: { change: Files['changes'][number]; isFlagged: boolean }) {
  const name = change.path.lastIndexOf('/') + 1;
  return (
    <>
      <code class="grow">
        {change.old_path && <span class="faint">{printable(change.old_path)} → </span>}
        <span class="faint">{printable(change.path.slice(0, name))}</span>
        {printable(change.path.slice(name))}
      </code>
      {isFlagged && <span class="tag attention">finding</span>}
      {change.kind !== 'modified' && <span class="tag faint">{change.kind}</span>}
      <Counts added={change.added} removed={change.removed} />
    </>
  );
}

function FileDiff(props: { connection: Connection; run: string; path: string; trees: NonNullable<Files['trees']> }) {
  const { connection, run, path, trees } = props;
  const { pieces, problem } = useText(connection, { part: 'diff', run, path, ...trees });
  if (pieces) return <Patch text={pieces.join('')} most={500} />;
  return problem ? <Problem text={problem} /> : <p class="faint loading">Loading…</p>;
}

/** Old and new lines, with their numbers. With `about`, a long patch starts with only the hunks near those lines. */
export function Patch({ text, most, about }: { text: string; most: number; about?: (number | undefined)[] }) {
  const [showsAll, setShowsAll] = useState(false);
  return useMemo(() => {
    const rows = rowsOf(text);
    const first = excerptOf(rows, most, about);
    return (
      <div class="patch">
        {(showsAll ? rows : first).map((row) => (
          <Line row={row} />
        ))}
        {first.length < rows.length && (
          <button type="button" class="link more" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? 'Show fewer' : `Show all ${rows.length.toLocaleString('en')} lines`}
          </button>
        )}
      </div>
    );
  }, [text, most, String(about), showsAll]);
}

const signs = { added: '+', removed: '−', same: '', note: '' };

/** The numbers and the sign are drawn by the style sheet, so that copying takes only the code. */
function Line({ row: { kind, before, after, text, differs = [0, 0] } }: { row: Row }) {
  const [start, end] = differs;
  return (
    <div class={kind} data-before={before} data-after={after}>
      <code data-sign={signs[kind]}>
        {printable(text.slice(0, start))}
        {end > start && <mark>{printable(text.slice(start, end))}</mark>}
        {printable(text.slice(end).replace(/\r$/, ''))}
      </code>
    </div>
  );
}
