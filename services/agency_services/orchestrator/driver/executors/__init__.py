"""The live executors, the connections to them, and the attempts that they run."""
