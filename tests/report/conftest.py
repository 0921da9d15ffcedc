"""Real servers on the loopback interface: the page, a mail server and an HTTP receiver."""

import email
import email.policy
import ipaddress
import json
import socket
import ssl
import threading
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bot.serve.web.app import create_app
from bot.serve.web.server import listening
from tests.report.sample import Sample

HOST = "127.0.0.1"


class Site:
    def __init__(self, url, woken):
        self.url, self.woken = url, woken

    def get(self, path="", **options):
        return requests.get(self.url + path, **options)

    def text(self, path=""):
        response = self.get(path)
        assert response.status_code == 200, response.text
        return response.text


@contextmanager
def served(sample, **environ):
    woken = []
    app = create_app(sample.store, sample.config, environ, sample.clock, woken.append)
    with listening(app, HOST, 0) as url:
        yield Site(url, woken)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_sample(tmp_path, stack):
    def make(**options):
        sample = Sample(tmp_path, **options)
        stack.enter_context(sample.store)
        return sample

    return make


@pytest.fixture
def sample(make_sample):
    return make_sample()


@pytest.fixture
def serve(stack):
    return lambda sample, **environ: stack.enter_context(served(sample, **environ))


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    """The realistic month, served, for tests that change nothing."""
    sample = Sample(tmp_path_factory.mktemp("month")).month()
    with sample.store, served(sample) as site:
        yield site


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, with a certificate that this process trusts."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))])
    span = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *span)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, file = serialization.Encoding.PEM, tmp_path / "server.pem"
    file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate.public_bytes(pem)
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(file))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(file)
    return context


class Mailbox:
    def __init__(self):
        self.messages, self.recipients, self.answer = [], [], "250 OK"
        with socket.create_server((HOST, 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"smtp://{HOST}:{self.port}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            self.messages.append(
                email.message_from_bytes(envelope.content, policy=email.policy.default)
            )
            self.recipients.append(envelope.rcpt_tos)
        return self.answer


@pytest.fixture
def make_mailbox(stack):
    def check(server, session, envelope, mechanism, given):
        right = (given.login, given.password) == (b"bot@example.com", b"s3cret/word")
        return AuthResult(success=right, handled=False)

    def make(**options):
        box = Mailbox()
        server = Controller(
            box, HOST, box.port, server_hostname="mail", ready_timeout=60, authenticator=check,
            **options,
        )  # fmt: skip
        server.start()
        stack.callback(server.stop)
        return box

    return make


@pytest.fixture
def mailbox(make_mailbox):
    return make_mailbox()


class Receiver(HTTPServer):
    """Keeps the JSON that is posted to it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.server.status == 200:
                self.server.posts.append(body)
            self.send_response_only(self.server.status)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"ok")

    def __init__(self):
        super().__init__((HOST, 0), self.Handler)
        self.posts, self.status, self.address = [], 200, f"{HOST}:{self.server_port}"


@pytest.fixture
def make_receiver(stack):
    def make(tls=None):
        server = stack.enter_context(Receiver())
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        stack.callback(server.shutdown)
        return server

    return make


@pytest.fixture
def receiver(make_receiver):
    return make_receiver()
