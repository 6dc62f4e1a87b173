"""Changes to ConfigMaps and Secrets: finding them, when they are due, and who tries one first."""
