import { redact } from '../redact.ts';
import { attempt } from '../refusal.ts';
import type { Picture } from '../workspace/files/content.ts';
import { resolvePath } from '../workspace/files/paths.ts';
import type { Place } from '../workspace/files/projects.ts';
import { parseSpec, readFiles } from '../workspace/files/reading.ts';
import { learnFiles, learnSecrets } from '../workspace/search/secrets.ts';

/** Files as an agent may see them, with secrets blanked. `saw` is told which they were. */
export async function showFiles(place: Place, specs: string[], budget: number, saw: (paths: string[]) => void) {
  const named = specs.flatMap(
    (spec) => attempt(() => resolvePath(place, parseSpec(place, spec).path, 'read').relative) ?? [],
  );
  await learnSecrets(place);
  await learnFiles(place.root, named);
  const shown: string[] = [];
  const pictures: Picture[] = [];
  try {
    const text = readFiles(place, specs, budget, (path, picture) => {
      shown.push(path);
      if (picture) pictures.push(picture);
    });
    return { text: redact(text), pictures };
  } finally {
    saw(shown);
  }
}
