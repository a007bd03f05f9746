# yaml-language-server: $schema=../schemas/chart.json
# A state with `meta` is a phase; any other only routes. Of a list of transitions, the first whose guard holds is taken.
# `prompt` names a file in prompts/phases, which has the phase's instructions and the output that it owes.
id: orchestrate
description: >-
  Fix a bug or build a feature: explore, plan, implement, review, then the server runs the checks.
  Follow its briefs until the run ends.
meta:
  state_file: orchestration.local.md
  # With this input set, agents read that report.
  recall: { use_deep_dive: deep-dive.local.md }
  # Arguments besides `task`. Guards read them as they read the fields of outputs.
  inputs:
    tier:
      enum: [trivial, implementation, complex, exploratory, research]
      description: "If clear. trivial: 1 file; implementation: 2-5; complex: more, or risky; others read only"
    follows: { type: string, description: Earlier run to build on }
    use_deep_dive: { type: boolean }
    max_iterations: { type: integer, minimum: 1 }

initial: start
states:
  start:
    always:
      - { guard: { type: has, params: { field: tier } }, target: triage }
      - refinement

  refinement:
    meta: { agent: senku, prompt: refinement }
    on: { completed: triage }

  triage:
    always:
      - { guard: { type: is, params: { tier: trivial } }, target: implementation }
      - { guard: { type: is, params: { tier: [exploratory, research] } }, target: exploration, actions: readOnly }
      - { guard: { type: has, params: { field: follows } }, target: planning, actions: startBaseline }
      - { target: exploration, actions: startBaseline }

  exploration:
    meta: { agent: riko, prompt: exploration }
    on:
      completed:
        - { guard: { type: is, params: { tier: [exploratory, research] } }, target: completed }
        - planning

  planning:
    meta: { agent: senku, prompt: planning }
    on:
      completed:
        - { guard: { type: is, params: { tier: complex } }, target: confirmation }
        - implementation

  confirmation:
    meta: { confirm: "Go ahead with this plan? Answer yes, or say what to change." }
    on:
      completed:
        - { guard: { type: is, params: { confirmed: true } }, target: implementation }
        - planning

  implementation:
    meta: { agent: loid, prompt: implementation, clean: [lint, types] }
    on:
      completed:
        - { guard: alreadyApproved, target: verification }
        - {
            guard: { type: smallChange, params: { files: 1, lines: 20, when: { tier: trivial } } },
            target: verification,
          }
        - review

  review:
    meta: { agent: lawliet, prompt: review }
    on:
      # Files changed under the reviewer, or a hook or an amendment overtook the change.
      changed: recheck
      objected: rework
      completed:
        - { guard: { type: is, params: { verdict: needs_changes } }, target: rework }
        - verification

  # The server runs the checks. The agent only diagnoses a failure, and only under the api driver.
  verification:
    meta: { agent: alphonse, prompt: diagnosis, gate: true }
    on:
      changed: recheck
      objected: rework
      completed:
        - { guard: gateFailed, target: rework }
        - { guard: needsReading, target: recheck }
        - { guard: gatePassed, target: verified }
        - { guard: noCodeChanged, target: completed }
        - needs_review

  rework:
    always:
      - { guard: outOfRounds, target: failed }
      - { target: implementation, actions: nextIteration }

  recheck:
    description: Files changed after they were handed in, or a change that skipped its review turns out to need one.
    always:
      - { guard: outOfRounds, target: needs_review }
      - { target: review, actions: nextIteration }

  verified: { type: final }
  needs_review: { type: final }
  completed: { type: final }
  failed: { type: final }
