"""The scheduler: a state machine with no I/O, clock or randomness of its own."""
