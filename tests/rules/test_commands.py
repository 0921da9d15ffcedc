import random

import pytest

from bot.rules.commands import Command, parse

ASK = Command("backport", "to", "8.0")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("\ufeff/backport\u00a0to 8.0", [ASK]),
        ("  /backport: 8.0", [ASK]),
        ("- an item\n/backport 8.0", [ASK]),
        ("> quoted\n\n/backport 8.0\n---", [ASK]),
        ("Use `/backport 8.0` like so:\n/backport 8.0", [ASK]),
        ("/backport 8.0\n/backport to 8.0", [ASK]),
        ("/backport --help", [Command("backport", "help", "")]),
        ("/servicing", [Command("servicing", "help", "")]),
        ("/servicing Sign Off NuGet", [Command("servicing", "sign-off", "NuGet")]),
        ("/backport-to 8.0", [ASK]),
        ("/Backprot to 8.0", [Command("backport", "misspelt", "/backport to 8.0")]),
        ("/servcing approve", [Command("backport", "misspelt", "/servicing approve")]),
        ("/backports are hard", []),
        ("/backport/pr-1-to-main", []),
        ("`/backport 8.0`", []),
        ("See `this\n/backport 8.0\nspan`", []),
        ("Text <!--\n/backport 8.0\n-->", []),
        ("> quoted\n/backport 8.0", []),
        ("```\nnever closed\n/backport 8.0", []),
    ],
)
def test_what_counts_as_a_command(body, expected):
    assert parse(body) == expected


@pytest.mark.parametrize("seed", range(200))
def test_commands_are_found_in_any_spelling_and_only_in_the_open(seed):
    dice = random.Random(seed)
    hidden = [
        "> {}",
        "```\n{}\n```",
        "~~~sh\n\n{}\n~~~",
        "    {}",
        "as in {}",
        "<!--\n{}\n-->",
        "> - {}",
    ]
    blocks, expected = [], []
    for number in range(dice.randrange(1, 8)):
        words = [dice.choice(["/backport", "/sudo backport"]), *dice.choice([[], ["to"]])]
        spelled = "".join(dice.choice([c, c.upper()]) for c in " ".join(words))
        line = f"{spelled} {number}.0".replace(" ", dice.choice([" ", "  ", "\t"]))
        if dice.random() < 0.5:
            blocks.append(dice.choice(hidden).format(line))
        else:
            blocks.append(line + dice.choice(["", " ", "\t"]))
            expected.append(Command("backport", "to", f"{number}.0"))
    body = "\n\nText.\n\n".join(blocks).replace("\n", dice.choice(["\n", "\r\n"]))
    assert parse(body, ["/sudo backport"]) == expected


@pytest.mark.parametrize(
    ("body", "verb", "text"),
    [
        ("/backport To: 8.0", "to", "/backport to 8.0"),
        ("/servicing Approved, thanks", "approve", "/servicing approve thanks"),
        ("/servicing Bless! it", "?", "/servicing bless it"),
        ("/servicing -- it", "?", "/servicing  it"),
        ("/servicing cancel 8.0", "?", "/servicing cancel 8.0"),
        ("/servicing too-much", "?", "/servicing too-much"),
        ("/servicing unlabel approve", "?", "/servicing ? unlabel"),
    ],
)
def test_the_text_that_markers_hash_is_as_released(body, verb, text):
    assert [(command.verb, command.text) for command in parse(body)] == [(verb, text)]
