import { redact } from '../redact.ts';
import type { Place } from '../workspace/files/projects.ts';
import { readFiles } from '../workspace/files/reading.ts';
import type { Ledger } from '../workspace/history/ledger.ts';
import { learnFiles, learnSecrets } from '../workspace/search/secrets.ts';

/** Files as an agent may see them, with secrets blanked. The run's ledger notes that it has now seen them. */
export async function showFiles(place: Place, specs: string[], budget: number, ledger?: Ledger): Promise<string> {
  await learnSecrets(place);
  const shown: string[] = [];
  try {
    const text = readFiles(place, specs, budget, (path) => shown.push(path));
    learnFiles(place.root, shown);
    return redact(text);
  } finally {
    ledger?.saw(shown);
  }
}
