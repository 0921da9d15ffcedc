import re
from datetime import time
from pathlib import Path

import pytest
from pydantic import BaseModel

from bot.config import calendar, schema
from bot.config.load import ConfigError, load
from bot.wording.templates import BUILT_IN

ROOT = Path(__file__).parent.parent
REPO = '[[repos]]\nname = "acme/runtime"\n'


@pytest.fixture
def read(tmp_path):
    def write_and_load(text):
        (tmp_path / "servicing.toml").write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        return load(tmp_path / "servicing.toml", needs_repos=True)

    return write_and_load


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "repos: add a [[repos]] table"),
        ("[[repos]]", "repos[0].name: is required"),
        ('[repos]\nname = "a/b"', "write [[repos]]"),
        (
            '[[repos]]\nname = "runtime"',
            "repos[0].name: 'runtime' is not OWNER/NAME; write it like \"acme/runtime\"",
        ),
        (REPO + "aprovers = []", "repos[0].aprovers: unknown key; did you mean `approvers`?"),
        (
            REPO + "[[repos.lines]]\nversion = 8.10\nbranch = 'b'",
            "lines[0].version: put the version in quotes",
        ),
        (REPO + "[[repos.lines]]\nversion = '8'\nbranch = '-x'", "is not a branch name"),
        (REPO + "lines = [{version = '8', branch = 'b', staging = 'b'}]", "b is listed twice"),
        (REPO + "mode = 'quiet'", "should be 'active' or 'observe'"),
        (REPO + "[[repos.housekeeping]]", "a title alone"),
        (REPO * 2, "listed twice"),
        ("[github]\ntoken = 'ghp_secret'", "github.token: secrets come from the environment"),
        ("[github]\napi_url = 'https://me:ghp_secret@host'", "take the credentials out"),
        ("templates = 'nowhere'\n" + REPO, "is not a directory"),
        ("mode = \u201cobserve\u201d", "use straight quotes"),
        ('mode = "observe\r\n', "a quote is missing"),
        ('data_dir = "C:\\Users\\me"', "use forward slashes"),
        ('data_dir = "data\\new"', "data_dir: write the path with forward slashes"),
        ("watch = [{name = 'x', paths = 'src\\gc\\*'}]", "forward slashes"),
        ("adapt = False", "in lower case"),
        ("mode = observe", "put text in quotes"),
        ("token = ghp_secret", "put text in quotes"),
        ("mode: observe", "write key = value"),
        ("mode\xa0= 'observe'", "invisible character"),
        (REPO.encode("utf-16-le"), "save the file as UTF-8"),
        ("adapt = true\nadapt = true", "given twice"),
        ("[[lines]]", "it belongs under `path_rules` or under `repos` or under `watch`"),
        ("timezone = 'UTC'", "it belongs under `calendar`"),
        (REPO + "templates = 'x'", "it belongs at the top"),
        ("[[Repos]]\n[[repos]]", "`repos` is given twice"),
        ("[labels]\npending = 'a, b'", "a comma"),
        ("name = ", "not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 1_000_001, "limit"),
        (REPO.encode("utf-16"), "save it as UTF-8"),
        ("[calendar]\ntimezone = 'Pacific'", "calendar.timezone: 'Pacific' is not a time zone"),
        ("[calendar]\nrelease = 'fifth monday'", "not a day that every month has"),
        ("[calendar]\ncode_complete_days_before = -1", "greater than or equal to 0"),
        ("[calendar]\ncode_complete_time = '25:00'", "cannot read"),
        ("[calendar]\nskip = ['2024-13']", "calendar.skip[0]"),
        ("[calendar]\nreminders = ['soon']", "2 working days"),
        ("[calendar.overrides]\n2024-02 = {deadline = 1}", "this table takes code_complete"),
        ("[calendar.overrides]\n2024-02 = {code_complete = '01/02/2024'}", "day or month first"),
        ("[calendar.overrides]\n2024-02 = {code_complete = '2024-01-16 4pm EST'}", "EST"),
        (
            "[calendar.overrides]\n2024-02 = {code_complete = 2024-02-14}\n" + REPO,
            "is after the release",
        ),
        (
            "[calendar.overrides]\n2024-02 = {code_complete = 2023-01-16}\n" + REPO,
            "2024-01 would not close",
        ),
        (
            "[calendar.overrides]\n2024-04 = {code_complete = 2024-03-10T02:30:00}\n" + REPO,
            "daylight saving",
        ),
        ("[calendar]\nskip = '2024-02'\noverrides.2024-02 = {}\n" + REPO, "also in `skip`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(read, text, says):
    with pytest.raises(ConfigError) as error:
        read(text)
    assert "servicing.toml: " in str(error.value)
    assert says in str(error.value)
    assert "ghp_secret" not in str(error.value)


def test_a_file_as_people_save_it_reads_like_a_clean_one(read):
    clean = read(
        '[calendar]\ncode_complete_time = "16:30"\nskip = ["2024-12"]\n'
        'overrides."2024-02" = { code_complete = 2024-01-16T16:00:00 }\n'
        f'{REPO}mode = "observe"\napprovers = ["rm"]'
    )
    hurried = read(
        '\ufeff[Calendar]\r\nTimezone = " america/los angeles"\r\nrelease = "2nd  Tue"\r\n'
        'code-complete-time = "4:30 PM"\r\nskip = "Dec 2024"\r\n'
        'overrides."2024/2" = { code_complete = "16 January 2024 4pm" }\r\n'
        '[[repos]]\r\nname = " acme/runtime "\r\nmode = "OBSERVE"\r\napprovers = "@rm"'
    )
    assert hurried.model_dump() == clean.model_dump()
    assert clean.calendar.code_complete_time == time(16, 30)


def test_repositories_inherit_key_by_key(read, tmp_path):
    config = read(
        'approval = false\n[labels]\napproved = "yes"\n[calendar]\ntimezone = "UTC"\n'
        f'{REPO}labels.rejected = "no"\ncalendar.release = "last friday"'
    )
    (repo,) = config.repos
    assert (repo.approval, repo.labels.approved, repo.labels.rejected) == (False, "yes", "no")
    assert (repo.calendar.timezone, repo.calendar.release) == ("UTC", "last friday")
    assert config.data_dir == tmp_path / "state"


def test_the_example_loads():
    assert load(ROOT / "deploy/servicing.example.toml").repos[0].path_rules


def test_the_reference_names_every_key():
    reference = (ROOT / "docs/configuration.md").read_text()
    tables = [value for module in (schema, calendar) for value in vars(module).values()]
    own = (t for t in tables if isinstance(t, type) and issubclass(t, BaseModel))
    documented_here = (t for t in own if t.__module__ in (schema.__name__, calendar.__name__))
    keys = {
        key for table in documented_here if table is not calendar.Lead for key in table.model_fields
    }
    assert keys - set(re.findall(r"\w+", " ".join(re.findall("`[^`\n]+`", reference)))) == set()


def test_the_docs_name_every_template():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [path.name for path in BUILT_IN[1].glob("*.*") if path.name not in docs] == []
