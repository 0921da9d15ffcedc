"""The ways in which teams word the headings of a description."""

import re

_ALSO_CALLED = {
    "customer impact": ("impact", "user impact"),
    "regression": ("is this a regression", "was this a regression", "regression from"),
    "testing": ("verification", "tests", "validation", "how tested"),
    "backports": ("backport", "backport to", "backports to"),
    "release notes": ("release note",),
    "risk": ("risks", "risk assessment"),
}
# A heading is about a section if it has one of the first words, and otherwise only the others.
_VOCABULARY = {
    "customer impact": (
        "impact|impacted|affected|affects?",
        "customers?|users?|end|facing|business|who|description",
    ),
    "testing": (
        "tests?|tested|testing|verif(y|ied|ication)|validat(e|ed|ion)|qa",
        "plans?|coverage|done|performed|steps|instructions|strategy|evidence|results?|added|run"
        "|manual(ly)?|automated|unit|integration|regression|cases|procedure|approach|proof",
    ),
    "risk": (
        "risks?|risky",
        "level|analysis|assessment|evaluation|mitigations?|potential|known|regressions?|rollback",
    ),
    "regression": ("regressions?|regress(ed)?", "last|previous|earlier|release|version|fix(es)?"),
}
_FILLER = (
    r"\d+|an?|the|this|these|it|its|is|are|was|were|has|have|been|be|do|does|did|can|to|of|on|for"
    "|from|and|or|how|what|any|i|we|you|your|changes?|fix|pr|backport|notes?|details|summary"
)


def bare(title: str) -> str:
    """Without case, punctuation, or a remark in brackets."""
    text = re.sub(r"\([^()]*\)", "", title).casefold().replace("_", " ")
    return " ".join(re.findall(r"\w+", text))


def spellings_of(name: str) -> tuple[str, ...]:
    return (bare(name), *_ALSO_CALLED.get(bare(name), ()))


def is_about(title: str, name: str) -> bool:
    """Whether a bare title is another wording, as "how has this been tested" is of Testing."""
    keys, others = _VOCABULARY.get(bare(name), ("", ""))
    rest = [word for word in title.split() if not re.fullmatch(keys, word)]
    has_key = len(rest) < len(title.split())
    return has_key and all(re.fullmatch(f"{others}|{_FILLER}", word) for word in rest)
