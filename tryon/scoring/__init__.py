"""Scoring results, pipelines and parsers on files: what feeds `eval`."""
