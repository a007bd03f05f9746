name: gatechart
description: Judges a pull request. It fails on a new failure, and on weakened checks that no maintainer has accepted.
branding: { icon: check-circle, color: green }

inputs:
  fail-on:
    description: "What fails the job besides a new failure: `weakening`, all `findings`, or nothing more (`failures`)."
    default: weakening
  kind:
    description: What the change is, which decides how it must be shown. One of `fix`, `feature`, `refactor` and `tests`.
    default: fix
  base:
    description: The branch or commit to compare with. By default, the pull request's base branch.
    default: ""
  working-directory:
    description: The project's folder in the repository.
    default: .
  allow-network:
    description: Whether checks may reach the internet and the job's services.
    default: "false"
  token:
    description: Reads the pull request's reviews. It needs no permission to write, and checks never get it.
    default: ${{ github.token }}

outputs:
  status:
    description: "`verified`, `accepted`, `completed`, `needs_review` or `failed`."
    value: ${{ steps.judge.outputs.status }}

runs:
  using: composite
  steps:
    - name: Set up the sandbox
      if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: |
        command -v bwrap || { sudo apt-get update -qq && sudo apt-get install -qq bubblewrap; }
        # Ubuntu 24.04 forbids the user namespaces that bubblewrap needs.
        bwrap --unshare-all --ro-bind / / true || sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

    - name: Build gatechart
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        test -f dist/cli.js || npm ci --include=dev --no-audit --no-fund --loglevel=error

    - name: Judge the change
      id: judge
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs go by way of variables, so that no text is ever part of the script.
      env:
        GATECHART_FAIL_ON: ${{ inputs.fail-on }}
        GATECHART_KIND: ${{ inputs.kind }}
        GATECHART_BASE: ${{ inputs.base }}
        GATECHART_ALLOW_NETWORK: ${{ inputs.allow-network }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        options=(--fail-on "$GATECHART_FAIL_ON" --kind "$GATECHART_KIND" --base "$GATECHART_BASE")
        if [ "$GATECHART_ALLOW_NETWORK" = true ]; then options+=(--allow-network); fi
        node "$GITHUB_ACTION_PATH/dist/cli.js" action "${options[@]}"
