"""From a URL to the right record, and its bytes."""
