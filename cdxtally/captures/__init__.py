"""Capture indexes: their dialects, records, hosts and counting rules."""
