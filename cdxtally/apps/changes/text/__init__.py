"""Words: folding and aligning them, key terms, and the wording that marks noise."""
