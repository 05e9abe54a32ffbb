"""cdx-report: summaries as a page of charts, or as a few tables for a terminal."""
