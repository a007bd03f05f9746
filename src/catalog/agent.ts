import * as z from 'zod';
import { Name, Names, Prose, parseLoosely, splitFrontMatter, validate } from './documents.ts';
import { nearest, type Problem, unknown } from './problems.ts';
import type { Source } from './sources.ts';

const Tier = z.enum(['strategic', 'execution']);

export const Agent = z.object({
  name: z.string(),
  description: z.string(),
  tier: Tier,
  tools: z.array(z.string()),
  web: z.boolean(),
  /** If set, `run_command` runs only these, with no shell. `git(log|show)` allows only those subcommands. */
  programs: z.array(z.string()).optional(),
  /** Lifts that limit where the sandbox is on, in a workflow that runs the project's code anyway. */
  sandboxed_shell: z.boolean().optional(),
  skills: z.array(z.string()),
  prompt: z.string(),
});
export type Agent = z.infer<typeof Agent>;

/** Other keys belong to other programs that read the same file. */
const FrontMatter = z.object({
  name: Name,
  description: Prose,
  tier: Tier.optional(),
  model: Prose,
  tools: Names,
  'allowed-tools': Names,
  disallowedTools: Names,
  web: z.boolean().optional(),
  programs: Names,
  sandboxed_shell: z.boolean().optional(),
  skills: Names,
});

/** An agent as its file has it, before its tools and skills are looked up. */
export type AgentFile = z.infer<typeof FrontMatter> & { name: string; file: string; prompt: string };

export function readAgent(source: Source, fileName: string): AgentFile {
  const { head, body } = splitFrontMatter(source);
  const keys = validate(parseLoosely(head), FrontMatter);
  return {
    ...keys,
    name: keys.name ?? fileName,
    tools: keys.tools ?? keys['allowed-tools'],
    file: source.file,
    prompt: body,
  };
}

/** Claude Code's names for tools, which agents written for it use, and the tools that they mean here. */
const toolAliases: Record<string, string[]> = {
  Read: ['read_files'],
  Grep: ['search'],
  Glob: ['search'],
  LS: ['search'],
  Edit: ['edit_file'],
  MultiEdit: ['edit_file'],
  Write: ['write_file'],
  Bash: ['run_command'],
  AskUserQuestion: ['ask_user'],
};

/** Claude Code has no tool for deleting, moving or checks, so `Write` and `Bash` grant those too. */
const grants = {
  ...toolAliases,
  Write: ['write_file', 'delete_file', 'move_file'],
  Bash: ['run_command', 'run_checks'],
};
const aliases = new Map(Object.entries(grants).map(([alias, tools]) => [alias.toLowerCase(), tools]));

const isWeb = (name: string) => /^Web_?(Search|Fetch)\b/i.test(name);

function toolsMeantBy(name: string, known: string[]): string[] {
  const bare = name.replace(/\(.*/, '').toLowerCase();
  if (bare === '*' || bare === 'all' || bare === 'inherit') return known;
  return (aliases.get(bare) ?? [bare]).filter((tool) => known.includes(tool));
}

/** `Bash(git diff:*)` grants one program, not a shell. */
function programsIn(granted: string[], known: string[]): string[] | undefined {
  const shells = granted.filter((name) => toolsMeantBy(name, known).includes('run_command'));
  const programs = shells.map((name) => /\(\s*([^\s:*)]+)/.exec(name)?.[1]);
  return programs.length > 0 && programs.every((name) => name !== undefined) ? [...new Set(programs)] : undefined;
}

/** Gives an agent those of the `known` tools that its file names, or all of them if it has no `tools`. */
export function withTools(file: AgentFile, known: string[], skills: string[]): Agent {
  const { tools: granted = ['*'], disallowedTools: withheld = [] } = file;
  const forbidden = withheld.flatMap((name) => toolsMeantBy(name, known));
  const tools = granted.flatMap((name) => toolsMeantBy(name, known)).filter((tool) => !forbidden.includes(tool));
  const programs = file.programs ?? programsIn(granted, known);
  return {
    name: file.name,
    description: file.description ?? '',
    tier: file.tier ?? (/opus|fable/i.test(file.model ?? '') ? 'strategic' : 'execution'),
    tools: [...new Set([...tools, 'submit'])],
    web: file.web ?? (granted.some(isWeb) && !withheld.some(isWeb)),
    ...(programs && { programs, sandboxed_shell: file.sandboxed_shell }),
    skills,
    prompt: file.prompt,
  };
}

/** Unknown tools and skills are ignored, since they may be another program's. Near misses in `.gatechart` are reported. */
export function misspellingsIn(agent: AgentFile, tools: string[], skills: string[]): Problem[] {
  if (agent.file.startsWith('.claude/')) return [];
  const misspelt = (kind: string, names: string[], known: string[]) =>
    names.filter((name) => !known.includes(name) && nearest(name, known)).map((name) => unknown(kind, name, known));
  const unmatched = (agent.tools ?? []).filter((name) => !isWeb(name) && toolsMeantBy(name, tools).length === 0);
  const messages = [...misspelt('tool', unmatched, tools), ...misspelt('skill', agent.skills ?? [], skills)];
  return messages.map((message) => ({ file: agent.file, message }));
}
