"""Where commands get their facts: a cluster, or files."""
