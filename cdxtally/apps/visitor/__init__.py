"""doi-visit: follow DOIs to their landing pages, and see whether the pages name them."""
