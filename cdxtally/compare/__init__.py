"""Comparing archives: gaps, sketches, the report and exports."""
