"""Chosen captures, written as an index or a table."""
