# yaml-language-server: $schema=../schemas/chart.json
id: spec
description: Interview the user, then write specs/NNN-name/spec.md and tasks.md in spec-kit's format, for them to confirm. The tasks workflow runs the list.
meta:
  command: false

initial: interview
states:
  interview:
    meta: { agent: senku, prompt: interview, tools: [read_files, search, ask_user] }
    on: { completed: writing }

  writing:
    meta: { agent: documentation, prompt: specification, tools: [read_files, search, edit_file, write_file] }
    on: { completed: confirmation }

  confirmation:
    meta: { confirm: "Are the spec and its tasks right? Answer yes, or say what to change." }
    on:
      changed:
        - { guard: { type: is, params: { confirmed: true } }, target: confirmation, reenter: true }
        - writing
      completed:
        - { guard: { type: is, params: { confirmed: true } }, target: completed }
        - writing

  completed: { type: final }
