"""Calls `loopx reader` with the official Python client, and prints its tools and their results.

The arguments are the path of `loopx`, and a JSON list of [name, arguments].
"""

import asyncio
import json
import os
import sys

from jsonschema import Draft202012Validator
from mcp import ClientSession, StdioServerParameters, stdio_client


async def main(loopx: str, calls: str) -> None:
    server = StdioServerParameters(command=loopx, args=["reader"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        schemas = {tool.name: tool.inputSchema for tool in (await session.list_tools()).tools}
        results = []
        for name, arguments in json.loads(calls):
            Draft202012Validator.check_schema(schemas[name])
            Draft202012Validator(schemas[name]).validate(arguments)
            results.append((await session.call_tool(name, arguments)).model_dump(mode="json"))
        print(json.dumps({"tools": list(schemas), "results": results}))


asyncio.run(main(*sys.argv[1:]))
