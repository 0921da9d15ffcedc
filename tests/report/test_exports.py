"""The exports, as other programs read them."""

import csv
import io
import shutil
import socket
import subprocess
from datetime import UTC, date, datetime
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
import requests
import vobject

from tests.report.sample import HOSTILE, RUNTIME, SDK
from tests.report.test_access import GUARDED

TITLES = (HOSTILE, "=1+1", "+1", "-1", "@SUM(A1)", "\t=1", 'Say "é", twice')
BRANCHES = ("release/16.10", "release/16.1", "16.10", "16.1")
COLUMNS_OF_0_1_0 = """repo sources pr line branch state at_risk release_blocker title owner blockers
approval release code_complete missed tag note url"""
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@pytest.fixture
def exported(sample, serve):
    for number, title in enumerate(TITLES):
        sample.add(200 + number, title, prefix=False, branch=BRANCHES[number % 4])
    return serve(sample).get("backports.csv").content


def test_the_csv_keeps_its_columns_and_adds_the_pages_words(exported):
    rows = list(csv.DictReader(io.StringIO(exported.decode("utf-8-sig"))))
    assert list(rows[0]) == [*COLUMNS_OF_0_1_0.split(), "status", "branch_text"]
    assert [row["branch"] for row in rows[:4]] == list(BRANCHES)
    assert (rows[0]["state"], rows[0]["status"]) == ("open", "Blocked")
    assert [row["title"][:3] for row in rows] == ["'=c", "'=1", "'+1", "'-1", "'@S", "'=1", "Say"]
    assert rows[-1]["title"] == TITLES[-1]
    assert rows[0]["blockers"] == "author: Answer Testing, Risk in the description."


def test_libreoffice_finds_no_formula_and_tells_the_lines_apart(exported, tmp_path):
    if not shutil.which("localc"):
        pytest.skip("needs LibreOffice on the PATH: apt-get install libreoffice-calc")
    (tmp_path / "backports.csv").write_bytes(exported + b'"=1+1","16.10"\r\n')
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    utf8 = "--infilter=CSV:44,34,76"  # without its import dialog, it ignores the byte-order mark
    command = ["localc", profile, "--headless", utf8, "--convert-to", "fods", "backports.csv"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    sheet = ElementTree.parse(tmp_path / "backports.fods")
    header, *rows, control = (_cells(row) for row in sheet.iter(f"{TABLE}table-row"))
    # The added row shows that this reader does run formulas, and does read 16.10 as a number.
    assert (control[0].get(f"{TABLE}formula"), _text(control[1])) == ("of:=1+1", "16.1")
    assert [cell for row in rows for cell in row if cell.get(f"{TABLE}formula")] == []
    shown = [dict(zip(map(_text, header), map(_text, row), strict=True)) for row in rows]
    assert [row["branch_text"].lstrip("'") for row in shown[:4]] == list(BRANCHES)
    assert shown[-1]["title"] == TITLES[-1]


def _cells(row):
    return [
        cell for cell in row for _ in range(int(cell.get(f"{TABLE}number-columns-repeated", 1)))
    ]


def _text(cell):
    return "".join(cell.itertext()).strip()


def test_another_library_reads_the_calendar_and_each_event_names_its_repository(sample, serve):
    sample.configure('[repos.calendar.overrides]\n"2024-02" = { code_complete = 2024-01-17 }')
    site = serve(sample)
    feed = vobject.readOne(site.text("calendar.ics"), validate=True)
    starts = {event.summary.value: event.dtstart.value for event in feed.vevent_list}
    lines = "(6.0, 7.0, 8.0)"
    assert starts[f"Code complete: 2024-02 {lines} in {RUNTIME}"] == datetime(
        2024, 1, 16, tzinfo=UTC
    )
    assert starts[f"Code complete: 2024-02 {lines} in {SDK}"] == datetime(2024, 1, 18, tzinfo=UTC)
    assert starts[f"Release: 2024-03 {lines} in {RUNTIME}, {SDK}"] == date(2024, 3, 12)
    assert len({event.uid.value for event in feed.vevent_list}) == len(starts)
    own = vobject.readOne(site.text("calendar.ics?repo=sdk&line=8.0"))
    assert own.x_wr_calname.value == f"Servicing in {SDK}"
    assert all(event.description.value.endswith(f"\n{SDK}: 8.0") for event in own.vevent_list)


def test_head_works_wherever_get_does(sample, serve):
    sample.add(200)
    site = serve(sample)
    for path in (*GUARDED, "security", "healthz", "nowhere"):
        head, get = requests.head(site.url + path), site.get(path)
        for name in ("Content-Type", "Content-Length", "Content-Security-Policy"):
            assert (head.status_code, head.headers[name]) == (get.status_code, get.headers[name])
    address = urlsplit(site.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(b"HEAD / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        assert connection.makefile("rb").read().endswith(b"\r\n\r\n")  # no body follows
    assert requests.head(serve(sample, SERVICING_PAGE_PASSWORD="word").url).status_code == 401
