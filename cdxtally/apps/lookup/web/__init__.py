"""The routes of `cdx-lookup serve`."""
