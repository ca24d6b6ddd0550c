"""What the FastMCP servers share: the rows, and stateless JSON replies on uvloop and httptools."""

import os

import uvloop
from fastmcp import FastMCP
from pydantic import BaseModel


class Row(BaseModel):
    id: int
    name: str
    email: str
    score: float
    active: bool
    tags: list[str]


class Rows(BaseModel):
    items: list[Row]


def build_rows(count: int) -> list[Row]:
    return [
        Row(
            id=i,
            name=f"user-{i}",
            email=f"user-{i}@example.com",
            score=i * 1.5,
            active=i % 2 == 0,
            tags=["alpha", "beta"],
        )
        for i in range(count)
    ]


def serve(bench: FastMCP) -> None:
    if port := os.environ.get("PORT"):
        uvloop.run(
            bench.run_http_async(
                show_banner=False,
                host="127.0.0.1",
                port=int(port),
                log_level="warning",
                stateless_http=True,
                json_response=True,
                # A connection is idle while the other servers take their turns.
                uvicorn_config={"timeout_keep_alive": 60},
            )
        )
    else:
        uvloop.run(bench.run_stdio_async(show_banner=False, log_level="warning"))
