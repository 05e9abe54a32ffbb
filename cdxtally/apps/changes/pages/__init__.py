"""From the bytes of one version to its blocks, each in its region and box."""
