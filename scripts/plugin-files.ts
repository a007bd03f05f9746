// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Claude Code fills these in.
import { stringify } from 'yaml';
import manifest from '../package.json' with { type: 'json' };
import type { Agent } from '../src/catalog/agent.ts';
import { isCommand, type Workflow } from '../src/catalog/workflow.ts';
import { hooksFor } from '../src/cli/install.ts';
import { catalogOf, workflowsOf } from '../src/runs/host.ts';
import { inputsOf } from '../src/runs/start.ts';

const { name, version, description } = manifest;
const tool = (own: string) => `mcp__plugin_${name}_${name}__${own}`;
const cli = '${CLAUDE_PLUGIN_ROOT}/dist/cli.js';
const models = { strategic: 'opus', execution: 'sonnet' };

const markdown = (head: object, ...paragraphs: string[]) =>
  `---\n${stringify(head, { lineWidth: 0 })}---\n${paragraphs.filter(Boolean).join('\n\n')}\n`;

/** Explorers and reviewers. Whoever edits, or may ask the user, stays in the conversation. */
function delegatedPhases({ phases, agents }: Workflow) {
  const onlyReads = (agent = '') =>
    agents[agent]?.tools.every((each) => !/^(edit_file|write_file|ask_user)$/.test(each));
  return phases.filter(({ kind, agent }) => kind === 'agent' && onlyReads(agent));
}

function command(workflow: Workflow): string {
  const start = isCommand(workflow)
    ? `\`${tool(workflow.name)}\``
    : `\`${tool('run_workflow')}\` with workflow "${workflow.name}"`;
  const inputs = Object.keys(inputsOf(workflow));
  const delegated = delegatedPhases(workflow).map(({ id, agent }) => `- ${id}: \`${name}:${agent}\``);
  return markdown(
    { description: workflow.description, 'argument-hint': '[task]', 'disable-model-invocation': true },
    '<task>$ARGUMENTS</task>',
    `Call ${start}. Pass that task as \`task\`, word for word, unless it is empty.${inputs.length > 0 ? ` Set an input (${inputs.join(', ')}) only if I gave its value.` : ''}`,
    "Follow each brief that comes back, using gatechart's tools, until the run ends or has a question for me. Then tell me its status as given, with its reasons.",
    delegated.length > 0
      ? `Leave these phases to their subagents, starting together those that are open together:\n${delegated.join('\n')}\n\nTell a subagent only the run's id and its phase_id: it fetches its own brief. Wait for it, then call \`status\` with the run, and if that is still running, \`resume\` for your next brief.`
      : '',
  );
}

function subagent(agent: Agent): string {
  const own = [...new Set([...agent.tools, 'submit', 'resume', 'status', 'inspect'])].map(tool);
  return markdown(
    {
      name: agent.name,
      description: `${agent.description} Only for a phase of a gatechart run: give it the run and the phase_id.`,
      model: models[agent.tier],
      tools: [...own, ...(agent.web ? ['WebSearch', 'WebFetch'] : [])].join(', '),
    },
    agent.prompt,
    "You do one phase of a gatechart run. Call `resume` with only the run's id, and follow the brief for your phase_id. Once that phase is handed in, stop and say so in a line. Any later brief is another agent's.",
  );
}

/** The files that make a folder with the built server in it a Claude Code plugin, and a marketplace that lists it. */
export function pluginFiles(): Record<string, string> {
  const catalog = catalogOf();
  const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;
  const hook = { command: 'node', args: [cli, 'hook'] };
  // This is how the server learns that a subagent, and not the change's author, handed in a review.
  const PreToolUse = [{ matcher: tool('submit'), hooks: [{ type: 'command', ...hook }] }];
  const server = { command: 'node', args: [cli, 'serve', '--project', '${CLAUDE_PROJECT_DIR}', '--driver', 'client'] };
  return {
    '.claude-plugin/plugin.json': json({ name, version, description, author: { name } }),
    '.claude-plugin/marketplace.json': json({ name, description, owner: { name }, plugins: [{ name, source: './' }] }),
    '.mcp.json': json({ mcpServers: { [name]: server } }),
    'hooks/hooks.json': json({ hooks: { ...hooksFor(hook), PreToolUse } }),
    ...Object.fromEntries(workflowsOf(catalog).map((each) => [`skills/${each.name}/SKILL.md`, command(each)])),
    ...Object.fromEntries(catalog.agents().map((each) => [`agents/${each.name}.md`, subagent(each)])),
  };
}
