"""Real TLS on the loopback interface, with an authority that nothing else trusts."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec

from bot.config.load import load
from bot.github import transport
from tests.world import REPO


def certify(path, extension, issuer=None):
    """Writes a certificate, and its key beside it. Gives what it takes to issue another."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
    by, signer = issuer or (name, key)
    day = timedelta(days=1)
    draft = x509.CertificateBuilder(by, name, key.public_key(), 1, now - day, now + day)
    made = draft.add_extension(extension, critical=True).sign(signer, hashes.SHA256())
    path.write_bytes(made.public_bytes(pem.Encoding.PEM))
    secret = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    path.with_suffix(".key").write_bytes(secret)
    return name, key


@pytest.fixture
def server(fresh, monkeypatch):
    """People keep to the plain address, and the bot gets the one with TLS."""
    authority = x509.BasicConstraints(ca=True, path_length=None)
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certify(fresh.dir / "other.pem", authority)
    certify(fresh.dir / "server.pem", host, certify(fresh.dir / "ca.pem", authority))
    for name in ("REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"):  # the setting must win over these
        monkeypatch.setenv(name, str(fresh.dir / "other.pem"))
    monkeypatch.setattr(transport, "READ_PAUSES", ())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(fresh.dir / "server.pem", fresh.dir / "server.key")
    with fresh.box.serve(enterprise=True, tls=tls) as fresh.url:
        yield fresh


def test_one_setting_serves_the_api_and_git(server, cli):
    written, ca_file = server.dir / "new.toml", server.dir / "ca.pem"
    options = ("--config", written, "--api-url", server.url, "--ca-file", ca_file)
    assert cli("init", REPO, *options, **server.environ).status == 0
    assert load(written).github.ca_file == ca_file
    assert cli("doctor", "--config", written, **server.environ).status == 0
    server.configure(github='ca_file = "ca.pem"')
    assert server.row(server.backport())["url"].startswith("https:")  # and so is git's address


def test_each_mistake_is_named(server, cli):
    for setting, words in {
        "": "if a private CA issued it, set github.ca_file",
        'ca_file = "other.pem"': "its certificate is not from an authority in",
        'ca_file = "absent.pem"': "absent.pem: No such file",
        'ca_file = "ca.key"': "ca.key holds no certificate in PEM",
    }.items():
        server.configure(github=setting)
        (fault,) = cli("doctor", "--config", server.config_file, **server.environ).lines("FAULT")
        assert words in fault
