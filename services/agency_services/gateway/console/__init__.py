"""The web console: static pages, and the JSON that they read from the public gRPC API."""
