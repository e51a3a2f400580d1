# The full credit scorecard: five sampled repeats of each golden, which also gives `consistency`.
#   harness run --config configs/credit-sampled.yaml --suite credit
extends: default.yaml
repeats: 5
suites:
  credit:
    generator:
      temperature: 0.7
