# Ollama. For vLLM the port is 8000, and for llama.cpp's server 8080.
extends: ../default.yaml
suites:
  support:
    generator: &model
      model: llama3.1:8b
      base_url: http://localhost:11434/v1
  triage:
    generator: *model
  credit:
    generator: *model
requests:
  concurrency: 2
  timeout_s: 300
