"""From two versions to their changes, filtered and weighed. Start at `compare`."""
