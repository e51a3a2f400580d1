# An OpenAI-compatible service whose key is in a variable of its own.
extends: ../default.yaml
suites:
  support:
    generator: &model
      model: llama-3.1-8b-instant
      base_url: https://api.groq.com/openai/v1
      api_key_env: GROQ_API_KEY
  triage:
    generator: *model
  credit:
    generator: *model
requests:
  per_minute: 30
