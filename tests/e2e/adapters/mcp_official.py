"""Makes the tool calls in a JSON argument with the official Python client, and prints the results.

The one argument is a list of [name, arguments].
"""

import asyncio
import json
import sys

from jsonschema import Draft202012Validator
from mcp import ClientSession, StdioServerParameters, stdio_client


async def main() -> None:
    server = StdioServerParameters(command="loopx", args=["mcp"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        schemas = {tool.name: tool.inputSchema for tool in (await session.list_tools()).tools}
        for schema in schemas.values():
            Draft202012Validator.check_schema(schema)
        results = []
        for name, arguments in json.loads(sys.argv[1]):
            Draft202012Validator(schemas[name]).validate(arguments)
            results.append((await session.call_tool(name, arguments)).model_dump(mode="json"))
        print(json.dumps({"tool_count": len(schemas), "results": results}))


asyncio.run(main())
