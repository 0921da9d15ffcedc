import pytest

from bot.git.messages import plain_title, without_skips


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (b"[skip ci] Fix [CI Skip]", b"(skip ci) Fix (CI Skip)"),
        (b"[NO CI][skip actions][[actions skip]]", b"(NO CI)(skip actions)[(actions skip)]"),
        (b"Fix\n\n\nskip-checks: true", b"Fix\n\n\nskip-checks: (true)"),
        (b"Fix\r\n\r\nSkip-Checks:TRUE\r\n", b"Fix\r\n\r\nSkip-Checks:(TRUE)\r\n"),
        (b"Caf\xe9 [no ci] \xc3\xa9", b"Caf\xe9 (no ci) \xc3\xa9"),
        (b"[skip tests] no ci\n\nskip-checks: false", b"[skip tests] no ci\n\nskip-checks: false"),
    ],
)
def test_markers_keep_their_words(given, expected):
    assert without_skips(given) == without_skips(expected) == expected


def test_a_disarmed_title_is_still_the_fixs():
    assert plain_title("[8.0] (skip ci) [gc] Fix (#2)") == plain_title("[skip ci] [gc] Fix (#1)")


def test_nothing_that_a_merge_can_use_skips_ci(world):
    world.configure('pr_body = "Ports %source_pr_title%"')
    pull = world.pull(world.backport(world.fix(title="Fix [skip ci]")))
    message = world.author.get(f"git/commits/{pull['head']['sha']}")["message"]
    for words in (pull["title"], pull["body"], message):
        assert "Fix (skip ci)" in words and "[skip ci]" not in words
    world.assert_quiet()
