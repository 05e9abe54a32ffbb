"""The check of a crawl, for cdx-qa."""
