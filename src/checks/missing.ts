const installDependencies = "Install the project's dependencies";
const install = 'Install it or put it on PATH';

/** What shells and toolchains print when something that a check needs is not on this machine, with the remedy. */
const signs: [RegExp, string][] = [
  [/^.*(\.?venv|env)\/(bin|Scripts)\/\S+: No such file or directory$/m, 'Create the environment, say with `uv sync`'],
  [
    /^\S+: ((line )?\d+: \S+: not found|.*\bcommand not found\b.*)$/m,
    `${install}. If it is the project's own, install the dependencies or build it`,
  ],
  [/^.*is not recognized as an internal|^\S*(make\S*|env|bash: line \d+): \S+: No such file or directory$/m, install],
  [
    /^.*: No module named '?(pytest|mypy|ruff|django)'?$|^.*npx canceled due to missing packages.*/m,
    installDependencies,
  ],
  [
    /^.*(Couldn't find the node_modules state file|doesn't seem to (have been installed|be present in your lockfile)).*/m,
    'Run `yarn install`',
  ],
  [/^.*Network access disabled by the environment.*/m, 'Run `corepack install`'],
  [/^error: (no such command: .*|.* is not installed.*|rustup could not choose.*)/m, 'Install it with rustup'],
  [/^error: (no matching package named|failed to (download|get)) .*(?=[\s\S]*offline)/m, 'Run `cargo fetch`'],
  [/^.*(disabled by GOPROXY=off|toolchain not available).*/m, 'Run `go mod download`'],
  [/^\[ERROR\] .* in offline mode.*/m, 'Run the same command once without --offline'],
  [
    /^.*(No cached (version|resource) .*offline mode|Plugin \[id: .* was not found).*/m,
    'Run `./gradlew test` once, online',
  ],
  [
    /^.*(Bundler::(GemNotFound|GitError)|is not yet checked out|Could not find gem |Could not find \S+ in locally installed gems).*/m,
    'Run `bundle install`',
  ],
  [/^.*(Unchecked dependencies for environment|Could not find Hex).*/m, 'Run `mix deps.get`'],
  [/^.*error NETSDK1004: .*/m, 'Run `dotnet restore`'],
  [/^.*(--cached-only is specified|not found in cache).*/m, 'Run `deno install`'],
  [
    /^.*pytest\S*: error: unrecognized arguments: .*|^__main__\.py: error: unrecognized arguments: .*/m,
    'Install the plug-in that has them',
  ],
  [/^cgo: C compiler \S+ not found|^error: linker \S+ not found/m, install],
  [
    /^go( \w+)?: -(race|[am]san) requires cgo.*/m,
    'That takes a C compiler too; or give the check a command without the flag in .gatechart/config.json',
  ],
  [/^.*JAVA_HOME.* (is not (set|defined)|invalid directory).*/m, 'Install a JDK'],
];

/** Why a failed check could not run at all, and what to do, if its output says so. */
export function missingTool(output: string): string | undefined {
  const ending = output.slice(-8000);
  for (const [sign, remedy] of signs) {
    const line = sign.exec(ending)?.[0];
    if (line)
      return `${line
        .replace(/^\S*sh: (line )?\d+: /, '')
        .trim()
        .slice(0, 300)}. ${remedy}.`;
  }
  return undefined;
}

/** The line of a confined check's failure that shows the sandbox refusing it a write or a socket. */
export function deniedBySandbox(output: string): string | undefined {
  const lines = output.slice(-200_000).split('\n');
  return lines
    .find(
      (line) =>
        (/read-only file system|\bEROFS\b|\blisten EPERM\b/i.test(line) && /[\\/]/.test(line)) ||
        line.includes('read-only in the sandbox'),
    )
    ?.trim()
    .slice(0, 200);
}
