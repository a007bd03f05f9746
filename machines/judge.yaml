# yaml-language-server: $schema=../schemas/chart.json
id: judge
description: The gate alone, on a change that is already made. It needs no model and changes nothing.
meta:
  judge: true
  command: false
  default_task: Judge the working tree
  inputs:
    base: { type: string, description: Judge all since the merge base with this branch or commit }

initial: verification
states:
  verification:
    meta: { gate: true }
    on:
      changed: needs_review
      objected: needs_review
      completed:
        - { guard: newFailures, target: failed }
        - { guard: gatePassed, target: verified }
        - { guard: { type: noCodeChanged, params: { mayBeRed: true } }, target: completed }
        - needs_review

  verified: { type: final }
  needs_review: { type: final }
  completed: { type: final }
  failed: { type: final }
