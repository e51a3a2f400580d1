"""One evaluation run, step by step: `spec`, `plan`, `selection`, `answering`, `scoring`, `deciding` and `results`."""
