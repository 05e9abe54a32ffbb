"""PageFreezer exports, WARC and WACZ files as lists of captures. Start at `opening`."""
