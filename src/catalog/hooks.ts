import * as z from 'zod';
import { attempt } from '../refusal.ts';
import { CommandText, Seconds } from './config.ts';
import { parseJson, validate } from './documents.ts';
import type { Source } from './sources.ts';

export const HookEvent = z.enum([
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PostToolUse',
  'TaskCompleted',
  'TeammateIdle',
  'Stop',
]);
export type HookEvent = z.infer<typeof HookEvent>;

export const Hooks = z.array(
  z.object({
    event: HookEvent,
    /** A regular expression, to be matched whole. Without one, the hook always runs. */
    matcher: z.string().optional(),
    command: z.string(),
    timeout: z.number(),
  }),
);
export type Hooks = z.infer<typeof Hooks>;

const matchesAll = (matcher: string) => matcher === '' || matcher === '*';

const isMatcher = (matcher: string) => matchesAll(matcher) || attempt(() => new RegExp(matcher)) !== undefined;

const Hook = z.strictObject({
  type: z.literal('command').default('command'),
  command: CommandText.describe('Gets JSON on stdin. Exit 2 blocks, with stderr as the reason.'),
  timeout: Seconds.positive().default(30).describe('Seconds that it may take.'),
  statusMessage: z.string().optional(),
});

const Group = z.strictObject({
  matcher: z
    .string()
    .trim()
    .refine(isMatcher, 'This is not a regular expression. Write one such as edit_file|write_file')
    .default('')
    .describe("A regular expression for the whole of a tool's name."),
  description: z.string().optional(),
  hooks: z.array(Hook),
});

/** `.gatechart/hooks.json`, in Claude Code's shape. */
export const HooksFile = z.strictObject({
  $schema: z.string().optional(),
  description: z.string().optional(),
  hooks: z.partialRecord(HookEvent, z.array(Group)).default({}),
});

function advice(key: string): string | undefined {
  if (HookEvent.safeParse(key).success) return 'Events go inside a top-level "hooks".';
  return key === 'command' ? 'It goes in a list: "hooks": [{"type": "command", "command": "…"}].' : undefined;
}

export function readHooks(source: Source): Hooks {
  const { hooks: groups } = validate(parseJson(source), HooksFile, advice);
  return HookEvent.options.flatMap((event) =>
    (groups[event] ?? []).flatMap(({ matcher, hooks }) =>
      hooks.map(({ command, timeout }) => ({ event, ...(!matchesAll(matcher) && { matcher }), command, timeout })),
    ),
  );
}
