"""Which server ticker talks to, by which route, and as whom. Start at `credentials`."""
