// A declared check is certain only if it meets every condition here. Whatever they do not know makes it a guess.
import { excerpt } from '../../wording.ts';
import { cannotTell, mayNeed } from '../check.ts';
import { type Folder, folderAt, upwards } from '../toolchains/folder.ts';
import { leavesOf, type Piece, treeOf } from './pieces.ts';
import { installsOwn, isChore, isInert, unusualIn } from './programs.ts';
import { bare, hasUnknown, settingsOf } from './shell.ts';
import type { Task } from './task.ts';

const quoted = (text: string) => `\`${excerpt(text, 40)}\``;

function isKnown({ text, kind, byName }: Piece): boolean {
  if (/\| +(?!grep|xargs|\(! grep)[^'"]*$/.test(text)) return false;
  return kind ? !byName || /\brake (test|spec|rubocop)$/.test(text) : isChore(bare(text)) || isInert(bare(text));
}

/** Each command that it comes down to is a known program. A `test` script that only runs one file is a suite too. */
function unread(row: Piece[], { task, parts }: Piece): string | undefined {
  if (task?.name === 'test' && /^node \S+$/.test(parts.map(({ text }) => text).join(' '))) return undefined;
  const unresolved = row.flatMap(treeOf).find((each) => each.task?.unresolved)?.task?.unresolved;
  if (unresolved) return `${cannotTell} what the prerequisite ${quoted(unresolved)} is`;
  const leaf =
    row.flatMap(leavesOf).find((each) => !isKnown(each) || (task && hasUnknown(each.text))) ??
    row.flatMap(treeOf).find(({ kind, text }) => kind && text.includes(' || '));
  return leaf && `${cannotTell} what ${quoted(leaf.text)} does`;
}

/** A build writes only to folders that git ignores. */
function rewritten({ kind, toolchain, folder }: Piece): string | undefined {
  const outputs = folder.text('tsconfig.json').match(/(?<=^\s*"(out|declaration)Dir": *"(\.\/)?)[\w-]+/gm) ?? [];
  const ignored = upwards(folder).map((each) => each.text('.gitignore'));
  const kept = ['dist', ...outputs].find((name) => folder.has(name) && !ignored.join().includes(name));
  return kept && kind === 'build' && toolchain === 'node' ? `it may rewrite ${kept}, which is not ignored` : undefined;
}

const launcherNeeds = /xvfb-run|dotenv|--(with|extra)[ =]\S+/;

/** A suite is asked for in the usual words. What a package's script gives its runner is that package's usual way. */
function special(main: Piece, caller?: Task): string | undefined {
  const isInScript = ({ task, toolchain }: Piece) => !task && toolchain === 'node' && (main.task || caller?.wrap);
  const calls = treeOf(main).filter((piece) => piece.kind === 'test' && !isInScript(piece));
  const words = calls.map(({ text }) => `${launcherNeeds.exec(text)?.[0] ?? ''} ${settingsOf(text)}${bare(text)}`);
  const word = unusualIn([main.settings, caller?.wrap ? caller.name : '', ...words].join(' '));
  return word && `something special for ${quoted(word)}`;
}

const manifest =
  /^(package\.json|tox\.ini|Gemfile|go\.mod|pom\.xml|mix\.exs|requirements.*)$|\.(toml|gemspec|gradle(\.kts)?)$/;

/** CI's machines come with browsers and Docker, so a workflow need not mention them. */
function driven(main: Piece): string | undefined {
  const folders = [...new Set(treeOf(main).map(({ folder }) => folder))];
  const text = folders.flatMap((each) => each.files.filter((name) => manifest.test(name)).map(each.text)).join();
  const [name] = /playwright|puppeteer|selenium|webdriver|karma|chromedp|testcontainers|dockertest/.exec(text) ?? [];
  return name && `${/container|docker/.test(name) ? 'Docker' : 'a browser'}, as the project uses ${name}`;
}

function absentSubmodule(folder: Folder): string | undefined {
  const root = upwards(folder).at(-1);
  const paths = root?.text('.gitmodules').match(/(?<=^\s*path *= *)\S+/gm);
  const absent = paths?.find((path) => !folderAt(root, path)?.files.length);
  return absent && `the submodule ${absent}, which is not checked out`;
}

interface Circumstances {
  /** The task that it was taken out of. */
  caller?: Task;
  /** An earlier command of its job that is not run, and whether that is in the same step. */
  skipped?: string;
  isOwnStep: boolean;
  /** A command of its own that another check runs. */
  repeated?: Piece;
}

/** Why a check is a guess, if it is. The reasons that a run can settle come last. */
export function doubtAbout(main: Piece, row: Piece[], { caller, skipped, isOwnStep, repeated }: Circumstances) {
  const { kind, folder } = main;
  // Most linters read only the source, whatever the earlier steps of their job set up.
  const compiles = kind !== 'lint' || leavesOf(main).some(({ text }) => /clippy|golangci|\bvet\b/.test(text));
  const need =
    (skipped && (compiles || isOwnStep || installsOwn(bare(skipped))) && `${quoted(skipped)}, which is not run`) ||
    (kind === 'test' && (special(main, caller) ?? driven(main))) ||
    ((kind === 'test' || kind === 'build') && absentSubmodule(folder));
  return (
    rewritten(main) ??
    (repeated && `another check runs ${quoted(repeated.text)} too`) ??
    main.doubt ??
    unread(row, main) ??
    (need ? `${mayNeed} ${need}` : undefined)
  );
}
