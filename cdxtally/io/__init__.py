"""Inputs and outputs: opening, compression, lines and temporary files."""
