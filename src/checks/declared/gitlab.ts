// The jobs of a GitLab pipeline, each as one step.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { type Folder, folderAt, Lines, Table, valueIn } from '../toolchains/folder.ts';
import { type CiStep, elsewhere, Text, type Values, withVariables } from './ci-step.ts';
import { needsServer, unmet } from './programs.ts';

/** A file's entries over those of the files that it includes. One that is not here counts as a job run elsewhere. */
function entriesOf(root: Folder, name: string, depth = 0): Values {
  const { include = [], ...own } = Table.parse(valueIn(root, name));
  const included = [include].flat().flatMap((each) => {
    const [path = ''] = Lines.parse([each, Table.parse(each).local, Object.values(Table.parse(each))]);
    const folder = folderAt(root, posix.dirname(path.replace(/^\//, '')));
    const files =
      depth < 5 ? (folder?.files.filter((file) => picomatch.isMatch(file, posix.basename(path) || '.')) ?? []) : [];
    return folder && files.length > 0
      ? files.map((file) => entriesOf(root, posix.join(folder.path, file), depth + 1))
      : { [path]: { trigger: true } };
  });
  return Object.assign({}, ...included, own);
}

export function gitlabSteps(root: Folder, source: string): CiStep[] {
  const file = entriesOf(root, source);
  const inherited = (name: string, depth = 0): Values => {
    const own = Table.parse(file[name]);
    const parents = (depth < 5 ? Lines.parse(own.extends) : []).map((parent) => inherited(parent, depth + 1));
    return Object.assign({}, ...parents, own);
  };
  // YAML reads `!reference [job, key]` as a plain list.
  const linesOf = (value: unknown, depth = 0): string[] => {
    if (!Array.isArray(value) || depth > 9) return Lines.parse(value);
    const referred = value.length === 2 ? inherited(Text.parse(value[0]))[Text.parse(value[1])] : undefined;
    return (referred ? [referred] : value).flatMap((each) => linesOf(each, depth + 1));
  };
  return Object.keys(file).flatMap((name): CiStep[] => {
    const job = { ...Table.parse(file.default), ...inherited(name) };
    if (job.trigger && !/^\.\w/.test(name)) return [{ source, folder: root, text: name, obstacle: elsewhere }];
    if (name.startsWith('.') || !job.script) return [];
    const when = JSON.stringify([job.only, job.rules]);
    const afterMerge =
      /tags|_TAG|schedule|main|master|DEFAULT_BRANCH/.test(when) && !/merge_request|branches|never/i.test(when);
    const obstacle =
      ((job.when === 'manual' || afterMerge) && unmet) ||
      ((job.environment || /deploy|release|publish/.test(Text.parse(job.stage))) && 'publishes or deploys') ||
      (job.secrets && 'needs a secret') ||
      (job.allow_failure === true && 'may fail in CI too') ||
      ((job.services ?? file.services) && needsServer);
    const script = linesOf([job.before_script ?? file.before_script, job.script]).join('\n');
    const variables = { ...Table.parse(file.variables), ...Table.parse(job.variables) };
    return [
      { source, folder: root, ...withVariables(script, variables), obstacle: obstacle ? `${obstacle}` : undefined },
    ];
  });
}
