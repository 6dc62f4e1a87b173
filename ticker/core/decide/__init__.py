"""What one workload needs at one instant, and whose turn it is."""
