import type { RunPage } from '../service/run-page.ts';
import { costOf } from '../wording.ts';
import { Section } from './parts.tsx';

const tokens = new Intl.NumberFormat('en', { notation: 'compact' }).format;

export function Cost({ page, isOpen }: { page: RunPage; isOpen: boolean }) {
  const usage = Object.entries(page.usage);
  if (usage.length === 0) {
    return (
      <Section title="Cost" gist="nothing spent" isOpen={false}>
        <p class="faint">
          {page.driver === 'api' ? 'No request has been answered yet.' : "The client's own model plays the agents."}
        </p>
      </Section>
    );
  }
  return (
    <Section title="Cost" gist={costOf(Object.values(page.usage))} isOpen={isOpen}>
      <table class="cost">
        <thead>
          <tr>
            {['Agent', 'Turns', 'In', 'Cached', 'Out', 'Cost'].map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {usage.map(([agent, used]) => (
            <tr key={agent}>
              <td>
                {agent}
                <div class="faint">{used.model}</div>
              </td>
              <td>{used.turns}</td>
              <td>{tokens(used.input_tokens + used.cache_write_tokens)}</td>
              <td>{tokens(used.cache_read_tokens)}</td>
              <td>{tokens(used.output_tokens)}</td>
              <td>{costOf([used])}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Section>
  );
}
