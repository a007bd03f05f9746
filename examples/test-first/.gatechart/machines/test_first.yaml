# yaml-language-server: $schema=../../../../schemas/chart.json
id: test_first
description: Reproduce a bug with a test that must fail, and only then fix it.

initial: reproduce
states:
  reproduce:
    meta:
      agent: tester
      sees: [task, checks]
      instructions: Add one test that fails because of the bug. Do not fix the bug yet.
      cites: [test_file]
      output:
        required: [test_file, expected_failure]
        properties:
          test_file: { type: string }
          expected_failure: { type: string }
    on: { completed: red }

  red:
    meta: { gate: true }
    on:
      completed:
        - { guard: { type: newFailures, params: { kind: test } }, target: fix }
        - { guard: outOfRounds, target: failed }
        - { target: reproduce, actions: nextIteration }

  fix:
    meta:
      agent: loid
      sees: [task, outputs, evidence]
      instructions: Make the new test pass, without changing it.
    on: { completed: green }

  green:
    meta: { gate: true }
    on:
      completed:
        - { guard: gatePassed, target: verified }
        - { guard: gateFailed, target: again }
        - needs_review

  again:
    always:
      - { guard: outOfRounds, target: failed }
      - { target: fix, actions: nextIteration }

  verified: { type: final }
  needs_review: { type: final }
  failed: { type: final }
