import { mermaid } from '../catalog/mermaid.ts';
import { describeProblem } from '../catalog/problems.ts';
import { catalogFor, catalogOf, workflowsOf } from '../service/index.ts';
import { counted } from '../wording.ts';
import { hostFor } from './hosts.ts';
import { type ServerOptions, settingsFrom } from './settings.ts';

export function check(options: ServerOptions): void {
  const { folders } = settingsFrom(options);
  for (const folder of folders.length > 0 ? folders : [undefined]) {
    const catalog = catalogOf(folder);
    const problems = catalog.problems();
    for (const problem of problems) console.log(describeProblem(problem));
    const loaded = `${workflowsOf(catalog).length} workflows, ${catalog.agents().length} agents and ${catalog.skills().length} skills load`;
    console.log(`${folder ?? 'Built in'}: ${loaded}; ${counted(problems.length, 'problem')}.`);
    if (problems.length > 0) process.exitCode = 1;
  }
}

export function graph(name: string, options: ServerOptions): void {
  console.log(mermaid(catalogFor(hostFor(options)).workflow(name)));
}
