# yaml-language-server: $schema=../schemas/chart.json
id: team_orchestrate
description: Like orchestrate, with review and checks in parallel.
meta:
  state_file: team-orchestration.local.md
  recall: { use_deep_dive: deep-dive.local.md }
  inputs:
    tier:
      enum: [trivial, implementation, complex, exploratory, research]
    follows: { type: string }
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
    meta: { agent: senku, prompt: team-planning }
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
    on: { completed: checking }

  checking:
    type: parallel
    states:
      reviewing:
        initial: sizing
        states:
          sizing:
            always:
              - { guard: alreadyApproved, target: reviewed }
              - {
                  guard: { type: smallChange, params: { files: 1, lines: 20, when: { tier: trivial } } },
                  target: reviewed,
                }
              - review
          review:
            meta: { agent: lawliet, prompt: review }
            on: { completed: reviewed }
          reviewed: { type: final }
      verifying:
        initial: queued
        states:
          queued:
            description: If the plan asks for them in sequence, the checks wait here for the review's verdict.
            always:
              - { guard: { type: isNot, params: { team: sequential } }, target: verification }
              - { guard: alreadyApproved, target: verification }
              - { guard: { type: has, params: { field: verdict } }, target: verification }
          verification:
            meta: { agent: alphonse, prompt: diagnosis, gate: true }
            on: { completed: judged }
          judged: { type: final }
    on:
      changed: recheck
      objected: rework
    onDone:
      - { guard: { type: is, params: { verdict: needs_changes } }, target: rework }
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
      - { target: checking, actions: nextIteration }

  verified: { type: final }
  needs_review: { type: final }
  completed: { type: final }
  failed: { type: final }
