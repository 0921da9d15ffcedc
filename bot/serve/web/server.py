"""Runs the app under uvicorn, in a thread."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from bot.base.errors import ServicingError


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise ServicingError(
            f"cannot listen on {host}, port {port}: {reason}. "
            "Choose another with --port, or check serve.host."
        ) from None


@contextmanager
def listening(app: FastAPI, host: str, port: int) -> Iterator[str]:
    """Gives the address. Connections made before uvicorn is up simply wait for it."""
    bound = _bind(host, port)
    settings = uvicorn.Config(
        app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=5
    )
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=[[bound]], name="web")
    host, port = bound.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    # asyncio would set this only on a socket of its own making; without it, answers wait 40 ms.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    thread.start()
    try:
        yield f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    finally:
        server.should_exit = True
        thread.join()
