# Copy this to .github/workflows/tasks.yml, and start it on the branch that is to get the commits.
# It needs the secret GATECHART_API_KEY, and the variable GATECHART_URL: where to clone gatechart from.
name: tasks

on:
  workflow_dispatch:
    inputs:
      file:
        description: The task list
        required: true
      max_cost:
        description: The most dollars that one task may cost
        default: "5"

concurrency: tasks-${{ github.ref }}

permissions:
  contents: read

# Text goes by way of variables, so that none is ever part of a script.
env:
  FILE: ${{ inputs.file }}
  MAX_COST: ${{ inputs.max_cost }}
  GATECHART_URL: ${{ vars.GATECHART_URL }}

jobs:
  ready:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.ready.outputs.matrix }}
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      - &gatechart
        name: Install gatechart and its sandbox
        run: |
          sudo apt-get update -qq && sudo apt-get install -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          git clone --quiet --depth 1 "$GATECHART_URL" "$RUNNER_TEMP/gatechart"
          cd "$RUNNER_TEMP/gatechart" && npm ci --include=dev --no-audit --no-fund && npm link
      - id: ready
        name: List the ready tasks
        run: |
          matrix=$(gatechart tasks ready "$FILE")
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  task:
    name: ${{ matrix.task }}
    needs: ready
    if: fromJSON(needs.ready.outputs.matrix).include[0]
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      max-parallel: 8
      matrix: ${{ fromJSON(needs.ready.outputs.matrix) }}
    steps:
      - *checkout
      - *gatechart
      - &dependencies
        name: Install the project's dependencies
        run: npm ci # Put your own command here.
      - name: Run the task
        env:
          TASK: ${{ matrix.task }}
          NUMBER: ${{ strategy.job-index }}
          GATECHART_API_KEY: ${{ secrets.GATECHART_API_KEY }}
        run: gatechart tasks run "$FILE" "$TASK" --max-cost "$MAX_COST" --export "$RUNNER_TEMP/change-$NUMBER.json"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: change-${{ strategy.job-index }}
          path: ${{ runner.temp }}/change-*.json
          if-no-files-found: ignore

  merge:
    needs: task
    if: ${{ !cancelled() && needs.task.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      actions: write
    steps:
      - *checkout
      - *gatechart
      - *dependencies
      - uses: actions/download-artifact@v5
        with:
          pattern: change-*
          merge-multiple: true
          path: ${{ runner.temp }}/changes
      - name: Merge through the gate
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          gatechart tasks merge "$FILE" "$RUNNER_TEMP"/changes/*.json --commit
      # Only this step has the token, and it runs none of the project's code, not even a git hook.
      - name: Push, and start the next round
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if git diff --quiet "$GITHUB_SHA" HEAD -- "$FILE"; then exit 0; fi
          gh auth setup-git
          git push --no-verify origin "HEAD:$GITHUB_REF"
          gh workflow run "$GITHUB_WORKFLOW" --ref "$GITHUB_REF_NAME" -f file="$FILE" -f max_cost="$MAX_COST"
