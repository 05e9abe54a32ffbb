"""cdx-lookup: find where a page is stored, and get it."""
