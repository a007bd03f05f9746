import { outputsOf } from '../../engine/facts.ts';
import type { Run } from '../../engine/run.ts';
import { runUri } from '../../engine/uris.ts';
import { viewOf } from '../../engine/view.ts';
import { updateMemory } from '../../store/memory.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import { clip } from '../../wording.ts';
import type { Place } from '../../workspace/files/projects.ts';
import { writeReport } from './reports.ts';

const history = { messages: 40, characters: 2000 };

/** What a run leaves for later ones. It is written before the ending is, and is safe to repeat, so a crash cannot lose it. */
export async function recordEnding(open: OpenRun, run: Run): Promise<void> {
  const { workflow } = open.setup;
  const report = workflow.chart.meta?.report_file;
  if (report && run.ending === 'completed' && outputsOf(run).length > 0) await writeReport(open, run, report);

  const outcome = `${run.ending}. ${viewOf(workflow, run).summary ?? ''}`.trim();
  const bounded = (text: string) => clip(text, history.characters, runUri(run.id));
  await updateMemory(open.place, (memory) => {
    const messages = [
      { run: run.id, role: 'user', content: bounded(run.task) },
      { run: run.id, role: 'assistant', content: bounded(outcome) },
    ] as const;
    const others = memory.history.filter((message) => message.run !== run.id);
    memory.history = [...others, ...messages].slice(-history.messages);
  });
}

export function clearHistory(place: Place): Promise<void> {
  return updateMemory(place, (memory) => {
    memory.history = [];
  });
}
