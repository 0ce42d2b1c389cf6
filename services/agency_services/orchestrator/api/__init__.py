"""The orchestrator's gRPC servicers, and runs as clients see them."""
