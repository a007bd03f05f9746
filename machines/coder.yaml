# yaml-language-server: $schema=../schemas/chart.json
id: coder
description: A scoped code change. Pick the files, edit only those, and the server runs the checks.

initial: start
states:
  start:
    always: { target: select-skills-and-files, actions: startBaseline }

  select-skills-and-files:
    meta: { agent: harness, prompt: scope }
    on:
      completed:
        - { guard: { type: has, params: { field: steps } }, target: apply-changes }
        - create-plan

  create-plan:
    meta: { agent: coder, prompt: scoped-plan }
    on:
      widen: select-skills-and-files
      completed: apply-changes

  apply-changes:
    meta: { agent: coder, prompt: scoped-change }
    on:
      widen: select-skills-and-files
      completed: linting

  linting:
    meta: { agent: coder, prompt: linting, clean: [lint], automatic: true }
    on:
      widen: select-skills-and-files
      completed: verification

  verification:
    meta: { agent: alphonse, prompt: diagnosis, gate: true }
    on:
      changed: recheck
      completed:
        - { guard: gateFailed, target: rework }
        - summary

  summary:
    meta: { agent: coder, prompt: summary }
    on:
      changed: recheck
      objected: rework
      completed:
        - { guard: gatePassed, target: verified }
        - { guard: noCodeChanged, target: completed }
        - needs_review

  rework:
    always:
      - { guard: outOfRounds, target: failed }
      - { target: apply-changes, actions: nextIteration }

  recheck:
    description: Files changed after they were handed in, which voids the gate.
    always:
      - { guard: outOfRounds, target: needs_review }
      - { target: verification, actions: nextIteration }

  verified: { type: final }
  needs_review: { type: final }
  completed: { type: final }
  failed: { type: final }
