# yaml-language-server: $schema=../schemas/chart.json
id: tasks
description: >-
  Work through a task list (spec-kit, Kiro, OpenSpec, Task Master or a plain checklist). Each task is an isolated
  orchestrate run, and is ticked once it is verified and merged.
meta:
  command: false
  default_task: Work through the task list
  inputs:
    file: { type: string, description: The list's path }
    parallel: { type: integer, minimum: 1, description: How many tasks at once. Default 4 }
    commit: { type: boolean, description: Make one commit a task }

initial: tasks
states:
  tasks:
    meta:
      children: { list: file, workflow: orchestrate, inputs: { tier: implementation } }
    on:
      completed:
        - { guard: tasksDone, target: verified }
        - needs_review

  verified: { type: final }
  needs_review: { type: final }
