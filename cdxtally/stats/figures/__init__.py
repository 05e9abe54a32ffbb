"""What cdx-stats counts, and how it shows that."""
