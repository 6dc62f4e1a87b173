"""The read-only status page: its server, its data and its static files."""
