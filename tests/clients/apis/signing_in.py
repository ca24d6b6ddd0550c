"""The official Python client. It calls each tool that stdin names, and prints each page that it wants opened."""

import json
import sys

import anyio
from mcp import Client
from mcp.client.oauth import BrowserAuth


async def open_url(url: str) -> None:
    print(json.dumps({"open": url}), flush=True)


async def main(url: str) -> None:
    async with Client(url, auth=BrowserAuth("Python client", open_url=open_url)) as client:
        while tool := (await anyio.to_thread.run_sync(sys.stdin.readline)).strip():
            result = await client.call_tool(tool, {})
            print(json.dumps({"result": result.structured_content}), flush=True)


anyio.run(main, sys.argv[1])
