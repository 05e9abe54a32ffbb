"""Records and payloads of WARC and ARC files, for every tool."""
