"""How commands read a cluster."""
