"""Summaries as tables, for other programs."""
