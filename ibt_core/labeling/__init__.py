"""Labelling a scan: edits, their history and journal, and corrections that spread."""
