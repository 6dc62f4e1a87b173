"""Reads configs and manifests from files, and checks them against each other with no cluster."""
