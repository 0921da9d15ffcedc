import random

import pytest

from bot.rules.sections import answers, fill

NAMES = ("Customer Impact", "Regression", "Testing", "Risk")

# Blank templates in the shapes that teams use. Each @ is where an answer would go.
SHAPES = {
    "boxes, bracketed prompts and a footer": """Backport of #1

## Customer Impact

- [ ] From a customer
- [ ] From our own testing

[Pick one or both, and describe the
effect on users.]
@
## Regression

- [ ] Yes
- [ ] No
@
## Testing

[Say how it was checked.]
@
## Risk

[High, medium or low.]
@
**IMPORTANT**: Before merging, make sure that:

- the base is a staging branch.
""",
    "top-level headings and comments": """# Description
Words.
# Customer Impact
<!-- Who is hurt?
# Risk
-->
@
# Regression
@
# Testing
@
# Risk
<!-- How bad? -->
@
# Package authoring signed off?
A reminder.""",
    "braces and other names": """## Customer Impact
{Why it matters}
@
## Regression?
@
## Risk
- [ ] High
- [ ] Low
{Why that level}
@
## Verification
- [ ] By hand
@
----
## Packaging changes reviewed?
- [x] N/A""",
    "bold lines": """**Description**
Words.

**Customer impact**
@
**How found**
A report.

**Regression**
@
**Testing:**
@
__Risk__
@""",
    "unmarked": "Customer Impact:\n@\nRegression?\n@\nTesting\n@\nRisk:\n@",
}
ANSWERS = [
    "No",
    "N/A",
    "- [x] Yes",
    "See [the log](https://example.com).",
    "### Detail\nLow",
    "```\n## Risk\nok\n```",
]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("shape", SHAPES)
def test_exactly_the_answered_sections_count(shape, seed):
    dice = random.Random(seed)
    order = [NAMES[i] for i in ((0, 1, 3, 2) if "braces" in shape else range(4))]
    usable = [a for a in ANSWERS if "##" in SHAPES[shape] or not a.startswith("#")]
    written = {name: dice.choice(usable) if seed and dice.random() < 0.5 else "" for name in order}
    body = SHAPES[shape]
    for name in order:
        body = body.replace("@", f"\n{written[name]}\n", 1)
    body = dice.choice(["", "\ufeff"]) + body.replace("\n", dice.choice(["\n", "\r\n", "  \n"]))
    found = {name: answer.split() for name, answer in answers(body, NAMES).items()}
    assert found == {name: answer.split() for name, answer in written.items()}

    filled = answers(fill(body, dict.fromkeys(NAMES, "Offered.")), NAMES)
    assert {n: a.split() for n, a in filled.items()} == {
        n: (written[n] or "Offered.").split() for n in NAMES
    }


@pytest.mark.parametrize(
    ("body", "risk"),
    [
        ("**Risk**: Low, one line.", "Low, one line."),
        ("RISK: low", "low"),
        ("### ⚠ Risk (required): medium", "medium"),
        ("Risk\n----\nLow", "Low"),
        ("## Risk\nTBD", ""),
        ("The risk is hard to judge.", ""),
        ("## Risk\nLow.\n\nTests: all pass", "Low.\n\nTests: all pass"),
    ],
)
def test_improvised_answers(body, risk):
    assert answers(body, ["Risk"]) == {"Risk": risk}


def test_filling_adds_a_missing_section():
    assert fill("Backport of #1", {"Risk": "Low."}) == "Backport of #1\n\n## Risk\n\nLow."
