"""cdx-changes: which pages changed between captures, and which of the changes matter."""
