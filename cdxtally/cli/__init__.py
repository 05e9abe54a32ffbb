"""The runner of every command, and the flags that mean the same everywhere."""

import gc

# Our objects are many, short-lived and seldom in cycles. Set here, this also speeds up the imports.
gc.set_threshold(20_000)
