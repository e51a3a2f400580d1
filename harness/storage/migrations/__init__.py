"""Brings what earlier releases stored into today's form, as it is opened. No other code knows of those forms.

`fields` is for goldens, cases and candidates, `runs` for manifests and scores, and `labels` for where labels were kept.
"""
