"""The MCP server, for the gateway and for `agency mcp`."""
