"""Summaries of web archive capture indexes."""

__version__ = "1.0.0"
