"""Indexes that others hold: OutbackCDX, CDX servers, Common Crawl and the Internet Archive."""
