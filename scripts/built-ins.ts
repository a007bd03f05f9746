import { writeFileSync } from 'node:fs';
import { parseYaml, preparsedFile, splitFrontMatter } from '../src/catalog/documents.ts';
import { builtIn, listFiles, readSource } from '../src/catalog/sources.ts';

/** Parses the built-in charts and front matter ahead of time, so that a run's first call need not. */
export function preparseBuiltIns(): void {
  const entries = ['machines', 'prompts', 'resources/skills']
    .flatMap((folder) => listFiles(builtIn, folder).files)
    .map((file) => readSource(builtIn, file))
    .map((source) => (source.file.endsWith('.md') ? splitFrontMatter(source).head : source))
    .map((source) => [source.text, parseYaml(source).value]);
  writeFileSync(preparsedFile, JSON.stringify(entries));
}
