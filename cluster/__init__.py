"""A whole cluster on loopback, for `make cluster`, the tests and the benchmarks."""
