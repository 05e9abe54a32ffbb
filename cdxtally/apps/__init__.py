"""The optional tools. None imports another."""
