"""The state of a controller, with no I/O. Other packages use `engine` and `jobs`."""
