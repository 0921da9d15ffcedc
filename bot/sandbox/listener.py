"""A keep-alive HTTP server on the loopback interface that starts and stops at once."""

import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from bot.base.errors import ServicingError
from bot.sandbox.messages import NO_ANSWER, Request, Response

HOST = "127.0.0.1"


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, port: int, prefix: str, answer: Callable[[Request], Response]) -> None:
        self.prefix, self.answer = prefix, answer
        self.connections: list[socket.socket] = []
        self.stopping = threading.Event()
        super().__init__((HOST, port), Handler)

    def run(self) -> None:
        while True:
            connection, address = self.get_request()
            if self.stopping.is_set():
                connection.close()
                return
            self.connections = [c for c in self.connections if c.fileno() != -1] + [connection]
            self.process_request(connection, address)

    def server_close(self) -> None:
        # Idle keep-alive connections would otherwise keep their threads waiting.
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError, ssl.SSLError):  # A client may be killed, or distrust us.
            super().handle()

    def respond(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        path, _, query = self.path.partition("?")
        scheme = "https" if isinstance(self.connection, ssl.SSLSocket) else "http"
        origin = f"{scheme}://{headers.get('host', HOST)}"
        request = Request(
            method=self.command,
            path=path,
            query=dict(parse_qsl(query, keep_blank_values=True)),
            headers=headers,
            body=self.read_body(),
            origin=origin,
            api=origin + self.server.prefix,
        )
        response = self.server.answer(request)
        if response.status == NO_ANSWER:
            self.server.stopping.wait(response.silence)
            self.close_connection = True
            return
        self.send_response_only(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []  # Git sends a large push in chunks.
        while size := int(self.rfile.readline() or b"0", 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)


@contextmanager
def listen(
    port: int, prefix: str, answer: Callable[[Request], Response], tls: ssl.SSLContext | None = None
) -> Iterator[str]:
    """Serve in the background, and give the root of the REST API."""
    try:
        server = Server(port, prefix, answer)
    except OSError as error:
        raise ServicingError(f"cannot listen on port {port}: {error.strerror}") from None
    if tls:
        server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
    port = server.server_address[1]
    thread = threading.Thread(target=server.run, daemon=True)
    with server:
        thread.start()
        try:
            yield f"{'https' if tls else 'http'}://{HOST}:{port}{prefix}"
        finally:
            server.stopping.set()
            socket.create_connection((HOST, port)).close()  # wakes the thread from accept()
            thread.join()
