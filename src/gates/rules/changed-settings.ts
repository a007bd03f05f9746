import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { configuredTool } from '../../workspace/files/classify.ts';
import type { Calls } from './calls.ts';
import { changesMeaning, type Edit } from './edits.ts';
import { settingsOf } from './settings.ts';

/** The settings of runners, linters, package managers and gatechart itself are neither changed, added nor removed. */
export function changedSettings(edit: Edit, { lints, words, files, hadFolder }: Calls): string | undefined {
  const { path, kind, role, before, after } = edit;
  const tool = configuredTool(path);
  if (!tool || role !== 'setup' || !changesMeaning(edit)) return undefined;
  const isFormatter = /prettier|fmt/.test(tool.name);
  if (tool.linter && !words.has(tool.name) && !files.has(path) && (!lints || (isFormatter && !words.has('fmt'))))
    return undefined;
  const isNewPackage =
    kind === 'added' && !hadFolder(posix.dirname(path)) && /^[^.].*\/[^/]*(\.config\.|rc\b)/.test(path);
  if (isNewPackage || isReformatted(path, before, after)) return undefined;
  return `${path}, which configures ${tool.name}, was ${kind === 'modified' ? 'changed' : kind}.`;
}

function isReformatted(path: string, before: string, after: string): boolean {
  const settings = settingsOf(path, before);
  return settings !== undefined && settings.size > 0 && isDeepStrictEqual(settings, settingsOf(path, after));
}
