import { definedName } from '../syntax/names.ts';
import { descendants, type Part } from '../syntax/outline.ts';
import { type Edit, surplus } from './edits.ts';

const decidingHook =
  /^pytest_(collection\w*|ignore_collect|collect_\w+|pycollect_\w+|runtest\w*|pyfunc_call|report_teststatus|sessionfinish|cmdline_main|load_initial_conftests)$/;
const decidingSetting = /^collect_ignore(_glob)? |^config \. option \. \w+ = /;
const goMain = (text: string) =>
  /^func TestMain /.test(text) && (!/ \. Run \(/.test(text) || /Exit \( 0 \)/.test(text));

/** Test code gains no hook that decides which tests run or what their results are, as conftest.py can. */
export function runnerHooks({ path, code, role }: Edit): string | undefined {
  if (!code || role !== 'test') return undefined;
  const [hook] = surplus(hooks(code.before), hooks(code.after), ({ text }) => text);
  if (hook) return `Line ${hook.line} of ${path} takes over which tests run or how their results count.`;
}

function hooks(parts: Part[]): Part[] {
  return descendants(parts).filter(
    (part) => decidingHook.test(definedName(part) ?? '') || decidingSetting.test(part.text) || goMain(part.text),
  );
}
