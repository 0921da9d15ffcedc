"""Which template is used, and how a broken one is named."""

import pytest

from bot.base.errors import ServicingError
from bot.config.schema import Config
from bot.report.wording import ReportWording
from bot.wording.templates import SHARED, Wording

NAME = "damaged.md"


def test_compiled_code_is_shared_only_for_the_same_text(tmp_path):
    built_in = Wording().render(NAME, editor="dev")
    for text in ("first", "second"):
        (tmp_path / NAME).write_text(text)
        assert Wording(tmp_path).render(NAME) == text
        assert Wording(tmp_path, {NAME: f"own {text}"}).render(NAME) == f"own {text}"
    assert Wording().render(NAME, editor="dev") == built_in


def test_a_reports_filters_stay_with_reports(tmp_path):
    (tmp_path / NAME).write_text("{{ 'a  b' | line }}")
    assert ReportWording(Config(templates=tmp_path)).render(NAME) == "a b"
    with pytest.raises(ServicingError, match="No filter named 'line'"):
        Wording(tmp_path).render(NAME)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"{{ editor.nope }}", ", line 1: .*nope"),
        (b"\n{% if %}", ", line 2"),
        (b"{{ editor.__class__.__mro__ }}", ", line 1: .*unsafe"),
        ("Notes".encode("utf-16"), ": not UTF-8 text; save it as UTF-8$"),
    ],
)
def test_a_broken_template_is_named_every_time(tmp_path, content, says):
    (tmp_path / NAME).write_bytes(content)
    for _ in range(2):
        with pytest.raises(ServicingError, match=NAME + says):
            Wording(tmp_path).render(NAME, editor="dev")


def test_a_copy_of_a_shared_file_gets_the_macros_that_it_lacks(tmp_path):
    (tmp_path / "page").mkdir()
    (tmp_path / "page/_words.txt").write_text("{%- macro state(name) %}Stuck{% endmacro %}")
    (tmp_path / "_parts.md").write_text("{% macro plural(count, word) %}many{% endmacro %}")
    (tmp_path / NAME).write_text(
        '{% import "_parts.md" as parts %}{{ parts.plural(2, "a") }} {{ parts.numbers([1]) }}, '
        '{{ words.filter("state", "open") }}'
    )
    assert ReportWording(Config(templates=tmp_path)).render(NAME) == "many #1, State: Stuck"


@pytest.mark.parametrize("name", SHARED)
def test_a_shared_file_may_lack_all_of_its_macros(tmp_path, name):
    (tmp_path / "page").mkdir()
    (tmp_path / name).touch()
    assert ReportWording(Config(templates=tmp_path)).render(name) == ""
