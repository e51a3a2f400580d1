"""Words, sentences and phrases: the plain text handling that needs no model."""
