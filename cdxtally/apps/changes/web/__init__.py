"""The server, and the compare call that it answers."""
