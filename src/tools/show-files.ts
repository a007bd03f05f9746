import { redact } from '../redact.ts';
import type { Place } from '../workspace/files/projects.ts';
import { readFiles } from '../workspace/files/reading.ts';
import { learnFiles, learnSecrets } from '../workspace/search/secrets.ts';

/** Files as an agent may see them, with secrets blanked. `saw` is told which they were. */
export async function showFiles(
  place: Place,
  specs: string[],
  budget: number,
  saw: (paths: string[]) => void,
): Promise<string> {
  await learnSecrets(place);
  const shown: string[] = [];
  const read = () => {
    try {
      return readFiles(place, specs, budget, (path) => shown.push(path));
    } finally {
      saw(shown);
    }
  };
  const text = read();
  await learnFiles(place.root, shown);
  return redact(text);
}
