"""A small agent loop. With --ask, a tool that is not known to only read needs the user's approval."""

import asyncio
import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

from fastmcp import Client

READS = {"list_notes", "read_note"}
MAX_TURNS = 20


def complete(messages: list[dict], tools: list[dict]) -> dict:
    body = {"model": os.environ.get("MODEL", "any"), "messages": messages, "tools": tools}
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "content-type": "application/json"}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)["choices"][0]["message"]


def is_approved(name: str, arguments: dict) -> bool:
    if "--ask" not in sys.argv or name in READS:
        return True
    # With nobody to ask, the answer is no.
    return sys.stdin.isatty() and input(f"Run {name} {json.dumps(arguments)}? [y/N] ") == "y"


async def run_call(client: Client, call: dict) -> str:
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    if not is_approved(name, arguments):
        return "The user did not approve this."
    result = await client.call_tool(name, arguments, raise_on_error=False)
    return "\n".join(part.text for part in result.content if part.type == "text")


async def main() -> None:
    async with Client(json.loads(Path(os.environ["HOLDFAST_MCP_CONFIG"]).read_text())) as client:
        tools = [
            {"type": "function", "function": {"name": it.name, "description": it.description, "parameters": it.input_schema}}
            for it in await client.list_tools()
        ]
        messages = [{"role": "user", "content": os.environ["HOLDFAST_TASK"]}]
        for _ in range(MAX_TURNS):
            reply = complete(messages, tools)
            messages.append(reply)
            if not reply.get("tool_calls"):
                return print(reply["content"])
            for call in reply["tool_calls"]:
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": await run_call(client, call)})
        sys.exit(f"No answer after {MAX_TURNS} turns.")


if __name__ == "__main__":
    asyncio.run(main())
