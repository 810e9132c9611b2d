"""An MCP server on stdio, with a made-up forecast."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("weather")


@server.tool()
def get_forecast(city: str, day: str) -> str:
    """The weather in a city on a day, which is given as YYYY-MM-DD."""
    return f"{city} on {day}: rain, 14 °C"


if __name__ == "__main__":
    server.run()
