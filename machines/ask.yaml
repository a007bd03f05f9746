# yaml-language-server: $schema=../schemas/chart.json
id: ask
description: Answer a question on the project or its runs, read-only.
meta:
  recall: { use_deep_dive: deep-dive.local.md }
  inputs:
    use_deep_dive: { type: boolean }
    clear_history: { type: boolean }

initial: answer
states:
  answer:
    meta: { agent: ask, prompt: answer }
    on: { completed: completed }

  completed: { type: final }
