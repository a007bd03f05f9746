# yaml-language-server: $schema=../schemas/chart.json
id: deep_dive
description: Survey the codebase, read-only. use_deep_dive gives later runs the result.
meta:
  default_task: Survey this codebase for someone who is about to change it.
  report_file: deep-dive.local.md
  inputs:
    focus: { type: string, description: A folder }
    refresh: { type: boolean }

initial: start
states:
  start:
    always:
      - { guard: reportIsCurrent, target: completed }
      - exploring

  exploring:
    type: parallel
    onDone: synthesis
    states:
      structure-explorer:
        initial: structure
        states:
          structure:
            meta:
              agent: riko
              prompt: survey
              instructions: Map the layout. Which top-level folders and packages are there, what is each for, and where are the entry points?
            on: { completed: done }
          done: { type: final }
      conventions-explorer:
        initial: conventions
        states:
          conventions:
            meta:
              agent: riko
              prompt: survey
              instructions: Find the conventions that new code must follow for naming, errors, imports and file layout, with one example of each.
            on: { completed: done }
          done: { type: final }
      anti-patterns-explorer:
        initial: anti-patterns
        states:
          anti-patterns:
            meta:
              agent: riko
              prompt: survey
              instructions: Find what a newcomer must not copy or touch, such as deprecated, generated or fragile code, and warnings left in comments.
            on: { completed: done }
          done: { type: final }
      build-ci-explorer:
        initial: build-ci
        states:
          build-ci:
            meta:
              agent: riko
              prompt: survey
              instructions: Find how the project is installed, built, linted and released, and what its CI runs.
            on: { completed: done }
          done: { type: final }
      architecture-explorer:
        initial: architecture
        states:
          architecture:
            meta:
              agent: riko
              prompt: survey
              instructions: Trace one typical request or call from end to end. Name the main parts, and which depends on which.
            on: { completed: done }
          done: { type: final }
      testing-explorer:
        initial: testing
        states:
          testing:
            meta:
              agent: riko
              prompt: survey
              instructions: Find the test runners, where tests live, how fixtures and mocks are done, and what is left untested.
            on: { completed: done }
          done: { type: final }

  synthesis:
    meta: { agent: senku, prompt: synthesis }
    on: { completed: completed }

  completed: { type: final }
