import { useMemo } from 'preact/hooks';
import type { PageReplies, RunPage } from '../service/run-page.ts';
import { printable } from '../visible.ts';
import { counted } from '../wording.ts';
import { Problem, Section } from './parts.tsx';

/** A longer patch starts folded. */
const openLines = 150;

const kinds: Record<string, string> = { '+': 'added', '-': 'removed', ' ': 'same' };

/** Splits git's output by file, keeping what it says in place of hunks, as for a binary or secret file. */
function patchesOf(diff: string) {
  return diff.split(/^(?=diff --git )/m).flatMap((patch) => {
    const [header, ...rest] = patch.split(/\r?\n/).filter(Boolean);
    if (!header) return [];
    const firstHunk = rest.findIndex((line) => line.startsWith('@@'));
    const lines = rest
      .filter((line, index) => (firstHunk >= 0 && index >= firstHunk) || !/^(---|\+\+\+|index) /.test(line))
      .map((text) => ({ text, kind: kinds[text.charAt(0)] ?? 'note' }));
    const count = (wanted: string) => lines.filter(({ kind }) => kind === wanted).length;
    const path = /^diff --git "?a\/(.*?)"? "?b\/\1"?$/.exec(header)?.[1] ?? header;
    return { path, lines, added: count('added'), removed: count('removed') };
  });
}

interface Props {
  page: RunPage;
  files: PageReplies['files'] | undefined;
  problem: string | undefined;
  isOpen: boolean;
}

export function Diff({ page, files, problem, isOpen }: Props) {
  const suspects = page.evidence?.suspect_files ?? [];
  const patches = useMemo(() => patchesOf(files?.diff ?? ''), [files?.diff]);
  const list = useMemo(
    () =>
      patches.map(({ path, lines, added, removed }) => (
        <details key={path} class="patch" open={lines.length <= openLines}>
          <summary class="row">
            <code class="grow">{printable(path)}</code>
            {suspects.includes(path) && <span class="tag attention">tests or set-up: read this</span>}
            <span class="good">+{added}</span>
            <span class="bad">−{removed}</span>
          </summary>
          <pre>
            {lines.map(({ text, kind }) => (
              <span class={kind}>{printable(text)}</span>
            ))}
          </pre>
        </details>
      )),
    [patches, suspects.join('\n')],
  );
  const gist = patches.length > 0 ? counted(patches.length, 'file') : 'no change';
  return (
    <Section title="Diff" gist={files && `${gist}${page.undone ? ', undone' : ''}`} isOpen={isOpen}>
      <Problem text={problem} />
      {list}
      {files?.is_cut && (
        <p class="faint">
          The diff goes on. <code>gatechart show {page.run} --diff</code> has it all.
        </p>
      )}
    </Section>
  );
}
