"""The judge that needs no key. A trained reader gives its verdicts, and a larger one settles what the first doubts."""
