"""Figures about captures, and the check of a crawl."""
