import * as z from 'zod';
import { attempt } from '../refusal.ts';
import { CommandText, Seconds } from './config.ts';
import { parseJson, validate } from './documents.ts';
import type { Source } from './sources.ts';

export const HookEvent = z
  .enum(['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'TaskCompleted', 'TeammateIdle', 'Stop'])
  .describe(
    'SessionStart and UserPromptSubmit: before a run, for 15 seconds at most; stdout goes to the agents. ' +
      "TaskCompleted: a phase is handed in. TeammateIdle: a parallel region's phase is. Stop: the run is about to end.",
  );
export type HookEvent = z.infer<typeof HookEvent>;

export const Hooks = z.array(
  z.object({
    event: HookEvent,
    /** Without one, the hook always runs. */
    matcher: z.string().optional(),
    if: z.string().optional(),
    command: z.string(),
    args: z.array(z.string()).optional(),
    timeout: z.number(),
  }),
);
export type Hooks = z.infer<typeof Hooks>;
export type Hook = Hooks[number];

const matchesAll = (matcher: string) => matcher === '' || matcher === '*';

const isMatcher = (matcher: string) => matchesAll(matcher) || attempt(() => new RegExp(matcher)) !== undefined;

/** A matcher is a list of names, or else a regular expression. That must match all of our names, and part of Claude Code's. */
export function matches({ matcher }: Hook, name: string, whose: 'ours' | 'claude'): boolean {
  if (matcher === undefined) return true;
  if (/^[\w ,|-]+$/.test(matcher)) return matcher.split(/[,|]/).some((each) => each.trim() === name);
  return new RegExp(whose === 'ours' ? `^(?:${matcher})$` : matcher).test(name);
}

/** Web tools run on Anthropic's servers, where no hook sees them. */
export const guardsTheWeb = (hook: Hook) =>
  hook.event === 'PreToolUse' &&
  (hook.if?.startsWith('Web') ??
    (!matches(hook, '', 'claude') && ['WebSearch', 'WebFetch'].some((name) => matches(hook, name, 'claude'))));

/** One of Claude Code's permission rules: a tool, and perhaps what it must be given. */
export const permissionRule = /^((?:[A-Z*]|mcp__)[\w*-]*)(?:\((.*)\))?$/s;

const notInBackground = z
  .boolean()
  .refine((value) => !value, 'Hooks cannot run in the background, where undo would miss their changes. Remove the key')
  .optional();

const Handler = z
  .strictObject({
    type: z.literal('command').default('command'),
    command: CommandText.describe(
      'Gets JSON on stdin. Exit 2 blocks, with stderr as the reason. As in Claude Code, JSON on stdout may give decision, ' +
        'continue, permissionDecision, updatedInput, updatedToolOutput, additionalContext and systemMessage. ' +
        'Unlike there, ask and defer refuse the call, as does updatedInput for a deletion, a move or a question; ' +
        'the transcript is empty; and tool_response has only text, success, filePath and stdout.',
    ),
    args: z.array(z.string()).optional().describe('Makes `command` a program, which gets these with no shell.'),
    if: z
      .string()
      .trim()
      .regex(permissionRule, "Write one rule with Claude Code's name for the tool, such as Bash(git *) or Edit(*.ts)")
      .optional()
      .describe('Runs it only for the calls that match, such as Bash(git *) or Edit(*.ts).'),
    timeout: Seconds.positive().default(600).describe('Seconds that it may take.'),
    shell: z.literal('bash').optional(),
    async: notInBackground,
    asyncRewake: notInBackground,
    // In a settings file, Claude Code gives these no effect on a call either.
    once: z.boolean().optional(),
    statusMessage: z.string().optional(),
  })
  .refine(({ command, args = [] }) => !/\$\{?CLAUDE_PLUGIN_/.test([command, ...args].join()), {
    path: ['command'],
    error: 'CLAUDE_PLUGIN_ROOT and CLAUDE_PLUGIN_DATA are set only for a plugin. Start from $CLAUDE_PROJECT_DIR',
  });

const Group = z.strictObject({
  matcher: z
    .string()
    .trim()
    .refine(isMatcher, 'This is not a regular expression. Write one such as edit_file|write_file')
    .default('')
    .describe(
      "Tools' names, ours or Claude Code's, as a list or a regular expression; for TaskCompleted and TeammateIdle, phases. " +
        'One that fits both kinds of name runs once with each. To Claude Code guards, a deletion or a move is a Write and ' +
        'then a Bash. No hook sees web tools, so naming WebSearch or WebFetch under PreToolUse takes them from agents.',
    ),
  description: z.string().optional(),
  hooks: z.array(Handler),
});

/** `.gatechart/hooks.json`, in Claude Code's shape. */
export const HooksFile = z.strictObject({
  $schema: z.string().optional(),
  description: z.string().optional(),
  hooks: z
    .partialRecord(HookEvent, z.array(Group))
    .superRefine((events, context) => {
      for (const [event, groups] of Object.entries(events).filter(([name]) => !name.endsWith('ToolUse'))) {
        const index = groups.findIndex(({ hooks }) => hooks.some((hook) => hook.if));
        const message = `${event} has no tool for "if" to match, so this hook would never run. Remove the key`;
        if (index >= 0) context.addIssue({ code: 'custom', path: [event, index], message });
      }
    })
    .default({}),
});

function advice(key: string): string | undefined {
  if (HookEvent.safeParse(key).success) return 'Events go inside a top-level "hooks".';
  return key === 'command' ? 'It goes in a list: "hooks": [{"type": "command", "command": "…"}].' : undefined;
}

export function readHooks(source: Source): Hooks {
  const { hooks: groups } = validate(parseJson(source), HooksFile, advice);
  return Hooks.parse(
    HookEvent.options.flatMap((event) =>
      (groups[event] ?? []).flatMap(({ matcher, hooks }) =>
        hooks.map((hook) => ({ event, ...(!matchesAll(matcher) && { matcher }), ...hook })),
      ),
    ),
  );
}
