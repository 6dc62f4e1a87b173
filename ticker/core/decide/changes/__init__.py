"""Changes to ConfigMaps and Secrets: what a workload's pods lack, and whether a new value is safe to load."""
