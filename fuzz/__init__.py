"""What must hold of our parsers for any bytes at all.

Each module but `targets` and `feeding` is one target, whose `CHECKS` maps each check to its seeds.
Any exception from a check, any difference between C and Python, and any hang is a finding.
"""
