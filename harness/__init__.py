"""What the tests, the benchmark and the soak share, so that none of them imports another."""
