"""A private certificate authority, as an Enterprise Server often has."""

import ssl
from pathlib import Path

from bot.base.errors import ServicingError


def check_ca_file(path: Path) -> None:
    try:
        ssl.create_default_context(cafile=path)
    except ssl.SSLError:
        raise ServicingError(
            f"github.ca_file: {path} holds no certificate in PEM; "
            "save your authority's there, from its BEGIN CERTIFICATE line on"
        ) from None
    except OSError as error:
        raise ServicingError(f"github.ca_file: cannot read {path}: {error.strerror}") from None


def distrust(error: Exception, ca_file: Path | None) -> str:
    """What to add to a connection's error, if the server's certificate was the cause."""
    if "CERTIFICATE_VERIFY_FAILED" not in str(error):
        return ""
    if not ca_file:
        return ": its certificate is not trusted; if a private CA issued it, set github.ca_file"
    return (
        f": its certificate is not from an authority in {ca_file} (github.ca_file), "
        "or has expired, or is for another host"
    )
