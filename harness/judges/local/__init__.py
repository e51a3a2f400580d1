"""The judge that needs no key: an entailment model, a cross-encoder and embeddings."""
