# Paths are relative to the workspace. docs/reference.md lists every key.
suites:
  # Goldens that name no suite belong to this one, so its prompt names no business.
  support:
    catalog: catalog/support
    prompt: configs/prompts/rag.txt
    retriever: hybrid
    top_k: 3
    generator:
      model: HuggingFaceTB/SmolLM2-360M-Instruct

  triage:
    catalog: catalog/triage
    prompt: configs/prompts/triage.txt
    retriever: all
    labels: [payment, basic_admin, complex]
    generator:
      model: catalog/triage-examples.csv    # a classifier is fitted to these; any language model can take its place

  credit:
    catalog: catalog/credit/rules.json
    prompt: configs/prompts/credit.txt
    retriever: all
    generator:
      model: HuggingFaceTB/SmolLM2-360M-Instruct
    structure:
      oracle: catalog/credit/validator.py:evaluate
      verdict_field: eligible
      rules_field: failedRules
      rule_pattern: R[0-9]+
      yes_words: [eligible, approved, qualifies]
      no_words: [ineligible, not eligible, declined, denied, rejected]

gate:
  max_broke: 2
  # thresholds:
  #   - {metric: pass_rate, min: 0.8, suite: support}
  #   - {metric: faithfulness, min: 0.9, tag: policy}
