"""What ticker keeps of Kubernetes objects."""
