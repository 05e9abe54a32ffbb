"""cdx-corpus: the domains, URLs and terms of a whole crawl."""
