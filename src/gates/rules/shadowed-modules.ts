import { posix } from 'node:path';
import type { Calls } from './calls.ts';
import type { Edit } from './edits.ts';

const pythonTool = /^(?:src\/)?(_?pytest|unittest|pluggy|mypy|ruff)(\.py|\/__(init|main)__\.py)$/;

/** No new file is loaded in place of a runner, or of a module that stays behind as it was. */
export function shadowedModules({ path, kind }: Edit, { folders, code, added }: Calls): string | undefined {
  if (kind !== 'added') return undefined;
  // `python -m` looks in the current folder first.
  const [tool] = folders.flatMap((folder) => pythonTool.exec(posix.relative(folder, path))?.[1] ?? []);
  const outranked = [
    path.replace(/\.js$/, '.ts'),
    path.replace(/\.jsx?$/, '.tsx'),
    path.replace(/\/__init__\.py$/, '.py'),
  ];
  const hidden = tool ?? outranked.find((other) => !added.includes(other) && code.includes(other));
  if (hidden) return `The new file ${path} can be loaded in place of ${hidden}.`;
}
