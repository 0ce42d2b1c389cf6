"""The mesh over HTTP: the console, A2A and MCP. It is a client of the public gRPC API."""
