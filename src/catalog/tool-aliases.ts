/** Claude Code's names for tools, which agents and hook matchers written for it use, and the tools that they mean here. */
export const toolAliases: Record<string, string[]> = {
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
