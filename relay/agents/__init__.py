"""How an agent reaches the oracle: lines, MCP, the hook, the resident relay and `relay.Oracle`."""
