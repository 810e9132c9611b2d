"""An MCP server on stdio, or on HTTP at the port that it is given."""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("weather", log_level="ERROR")


@server.tool()
def get_forecast(city: str) -> str:
    """Tomorrow's weather."""
    return f"rain in {city}"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
