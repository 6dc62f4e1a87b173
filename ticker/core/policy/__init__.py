"""From the config, Flippers and annotations to one policy for each workload."""
