"""Summaries and totals: making, reading, merging and updating them."""
