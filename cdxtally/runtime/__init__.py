"""What every command shares: the runner, inputs, outputs, HTTP, sorting and workers."""
