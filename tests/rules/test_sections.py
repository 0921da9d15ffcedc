import random

import pytest

from bot.rules.sections import Form, answers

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

    filled = answers(Form(NAMES).fill(body, dict.fromkeys(NAMES, "Offered.")), NAMES)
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
    filled = Form(NAMES).fill("Backport of #1", {"Risk": "Low."})
    assert filled == "Backport of #1\n\n## Risk\n\nLow."


@pytest.mark.parametrize("form", ["## {}\nSo.", "**{}**\nSo.", "{}: So.", "{}\n---\nSo."])
@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("Test plan", "Testing"),
        ("Test Coverage", "Testing"),
        ("Testing done", "Testing"),
        ("How Has This Been Tested?", "Testing"),
        ("How did you verify this change?", "Testing"),
        ("Regression tests", "Testing"),
        ("QA sign off", "Testing"),
        ("Who is affected?", "Customer Impact"),
        ("Impact on users", "Customer Impact"),
        ("Risk of regression", "Risk"),
        ("What are the risks?", "Risk"),
        ("Is it a regression from the last release?", "Regression"),
        ("Performance impact", None),
        ("Known test failures", None),
        ("What is this change?", None),
    ],
)
def test_other_wordings_of_a_heading(form, heading, name):
    found = Form(NAMES, {"testing": ["QA Sign-off"]}).answers(form.format(heading))
    assert {n: a for n, a in found.items() if a} == ({name: "So."} if name else {})


@pytest.mark.parametrize("answer", ["Unit tests", "**Manual testing**", "Tests added: two"])
@pytest.mark.parametrize("name", ["Testing", "Risk"])
def test_an_answer_that_reads_like_a_heading_is_still_one(name, answer):
    assert answers(f"## {name}\n{answer}", NAMES)[name] == answer


BLANK = """## Customer Impact
Describe who is affected.
## Regression
- [ ] Yes
- [ ] No
## Test plan
_How did you check it?_
N/A
## Risk
Delete as needed:
- High
- Low
"""


@pytest.mark.parametrize(
    ("old", "new", "answered"),
    [
        ("", "", {}),
        ("\n", " \r\n", {}),
        ("Describe who is affected.", "*describe who is affected*", {}),
        ("affected.", "affected.\nEverybody.", {"Customer Impact": "Everybody."}),
        ("Describe who is affected.", "N/A", {"Customer Impact": "N/A"}),
        ("[ ] No", "[x] No", {"Regression": "- [x] No"}),
        ("- High\n", "", {"Risk": "- Low"}),
    ],
)
def test_the_templates_own_text_is_no_answer(old, new, answered):
    found = Form(NAMES, templates=[BLANK]).answers(BLANK.replace(old, new))
    assert {name: answer for name, answer in found.items() if answer} == answered
