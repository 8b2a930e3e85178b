"""MCP: the server, its four tools and its roots."""
