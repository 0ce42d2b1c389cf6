"""The calling side of gRPC: channels, certificates, tokens and traces."""
