# The credit goldens, with the oracle's source in the prompt in place of the rules in English.
#   harness run --config configs/credit-code.yaml --suite credit
extends: default.yaml
suites:
  credit:
    catalog: catalog/credit/validator.py
