"""The runner of every command, and the flags that mean the same everywhere."""
