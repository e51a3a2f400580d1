# OpenAI answers and judges, with the key in OPENAI_API_KEY. Try it with --dry-run first.
extends: ../default.yaml
suites:
  support:
    generator: &model
      model: openai:gpt-4o-mini
    embedding:
      model: openai:text-embedding-3-small
  triage:
    generator: *model
  credit:
    generator: *model
judge:
  name: llm
  model: openai:gpt-4o-mini
requests:
  concurrency: 16
  per_minute: 500
# For a million tokens. These are examples: put in what you pay.
prices:
  gpt-4o-mini: {input: 0.15, output: 0.60}
  text-embedding-3-small: {input: 0.02}
