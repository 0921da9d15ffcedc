"""The routes."""

from typing import Any

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from bot.clock import Clock
from bot.config.schema import Config
from bot.report.board import load_board
from bot.report.digest import digest_text
from bot.store.store import Store


def create_app(store: Store, config: Config, clock: Clock) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/", response_class=PlainTextResponse)
    def overview() -> str:
        return digest_text(store, config, clock())

    @app.get("/api/backports")
    def backports() -> dict[str, Any]:
        return load_board(store, config, clock()).as_json()

    return app
