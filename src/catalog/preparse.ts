import { writeFileSync } from 'node:fs';
import { parseYaml } from './documents.ts';
import { splitFrontMatter } from './front-matter.ts';
import { preparsedFile } from './preparsed.ts';
import { builtIn, listFiles, readSource } from './sources.ts';

/** Parses the built-in charts and front matter ahead of time, so that a run's first call need not. */
export function preparseBuiltIns(): void {
  const entries = ['machines', 'prompts', 'resources/skills']
    .flatMap((folder) => listFiles(builtIn, folder).files)
    .map((file) => readSource(builtIn, file))
    .map((source) => (source.file.endsWith('.md') ? splitFrontMatter(source).head : source))
    .map((source) => [source.text, parseYaml(source).value]);
  writeFileSync(preparsedFile, JSON.stringify(entries));
}
