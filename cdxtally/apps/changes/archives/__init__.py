"""PageFreezer exports, WARC files and folders of pages as lists of captures. Start at `opening`."""
