"""Answers for people, worked out from the engine's snapshots."""
