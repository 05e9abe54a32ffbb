"""Hosts, public suffixes, the comparison key and SURT."""
