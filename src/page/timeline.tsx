import type { RunPage } from '../service/run-page.ts';
import { printable } from '../visible.ts';
import { elapsed } from '../wording.ts';
import { Section } from './parts.tsx';

export function Timeline({ page, isOpen, showAll }: { page: RunPage; isOpen: boolean; showAll(): void }) {
  const latest = page.timeline.at(-1);
  const gist = !page.ending && latest && printable([latest.phase, latest.text].filter(Boolean).join(': '));
  return (
    <Section title="Timeline" gist={gist} isOpen={isOpen}>
      <div class="timeline">
        <ol>
          {page.earlier_entries > 0 && (
            <li>
              <button type="button" class="link" onClick={showAll}>
                Show what came before
              </button>
            </li>
          )}
          {page.timeline.map(({ index, at, phase, text, detail, tone }) => (
            <li key={index} class="moment">
              <time dateTime={at} title={new Date(at).toLocaleString()}>
                {elapsed(page.started_at, at)}
              </time>
              <span class="phase">{phase}</span>
              {detail ? (
                <details>
                  <summary class={tone}>{printable(text)}</summary>
                  <pre>{printable(detail)}</pre>
                </details>
              ) : (
                <span class={tone}>{printable(text)}</span>
              )}
            </li>
          ))}
        </ol>
      </div>
    </Section>
  );
}
