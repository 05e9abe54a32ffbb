"""A search over every domain, as static files that work from disk or from any web server."""
