"""Reads which changes a PR names, and how firmly it says that it carries each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from bot.model import grammar
from bot.model.grammar import COMMIT, NUMBER, Form
from bot.model.pull import Pull
from bot.rules import recognise
from bot.rules.commands import prose_lines

MAX_NAMED = 50  # of each firmness
MAX_LINE = 2000

Name = int | str  # a PR's number, or a commit's id


class Firmness(IntEnum):
    SILENT = 0  # not named at all
    MENTIONED = 1  # "see #12", or "not a backport of #12"
    HINTED = 2  # in a sentence about backporting that may mean something else
    CLAIMED = 3  # "backport of #12"


_FORMS = (Form.PLAIN, Form.ATTACHED, Form.WITH_REPO, Form.GH, Form.PULL_LINK)
# Words such as "defaced" and plain numbers are hexadecimal too.
_BARE_COMMIT = rf"(?<![\w/#-])(?=[a-f]*\d)(?=\d*[a-f]|\d{{40}}){COMMIT}(?![\w-])"
_NAME = re.compile(
    rf"(?P<pull>{grammar.mention_pattern(_FORMS)})[\w/#-]*"
    rf"|(?:https?://[^\s/]+/(?P<site>{grammar.REPO})/commit/|(?P<at>{grammar.REPO})@)"
    rf"(?P<linked>{COMMIT})\b|https?://[^\s)]+|(?P<commit>{_BARE_COMMIT})",
    re.I,
)
# Each name is replaced by its place in a list, between two characters that no text holds.
_SLOT = "\ue000(\\d+)\ue001"
_ANY = "\ue000\\d+\ue001"
_VERB = re.compile(
    r"""\b(?: (?:back|for?e?(?:ward)?|down|up)[-\s]?port(?:s|ed|ing)? | port(?:s|ed|ing)?
            | cherry[-\s]?pick(?:s|ed|ing)? | pick(?:s|ed)? | analog(?:ue)? | bp | cp
            | cop(?:y|ies|ied) | (?:auto-?)?generated\s+from
            | (?:main(?:line)?|master|trunk|original|upstream|source)\s+
              (?:PRs?|pull\s+requests?|commits?|changes?|patch)
        )\b""",
    re.I | re.X,
)
# Any other word between the verb and the name may change what is said of it.
_BRIDGE = r"""(?:[\s:,`*_(\[]|\b(?:
      (?!fix(?:es)?\s+for\b)(?:of|for|from|the|a|this|these|those|following|in|is|was|both|all)
    | commits?|pull|requests?|PRs?|changes?|patch(?:es)?|fix(?:es)?(?!\s+for\b)|url|link
    | main(?:line)?|master|trunk|original|upstream|manual(?:ly)?|merged
    | (?:to|on|onto|into)\s+\S*\d\S*
    )\b){0,40}"""
_JOIN = r"(?:[\s,&+`*\])\[]|\b(?:and|plus|from|in|PR|commit)\b|\(@[\w-]+\)|\((?=\ue000)){1,20}"
_CLAIM = re.compile(rf"{_BRIDGE}({_ANY}(?:{_JOIN}{_ANY})*)", re.I | re.X)
_DENIAL = re.compile(
    r"""(?:n't|\b(?: not | no | never | future | later | next | left | skip\w* | omit\w* | exclud\w*
        | without | instead | unlike | before | after | once | until | needs? | needed | requires?
        | depends? | blocked | prerequisites? | revert\w* | undo\w* | broke\w* | regress\w*
        | supersede\w* | follow-?up | we | can | could | should | may | might | to | dropped
        | will(?<!this\swill) | failed | todo | prepar\w* | ahead | prior ))\b""",
    re.I | re.X,
)
# What comes before a verb that is about some other PR: "conflicts with the backport of #12".
_ANOTHER = re.compile(
    r"""(?ix) \b(?: rather\s+than | against | avoid\w* | please(?:\s+also)?
        | (?: with | on | as | like | see | see\s+also ) \s+ the
        | (?: todo | related | see\s+also | follow-?ups? | depends\s+on | blocked\s+by | needs
            | requires | prerequisites? ) [*_]*:[*_]* (?:\s+the)? ) \s+$"""
)
_LEFT_OUT = re.compile(r"\b(?:not|future|later|left|skip\w*|omit\w*|exclud\w*|dropped)\b|~~", re.I)
_CLOSES = re.compile(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+{_ANY}", re.I)
_ITEM = re.compile(rf"(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s*)?|(?={_ANY})")
_TITLE = re.compile(
    rf"\[PR #({NUMBER})/\w+ backport\]|\bmerge #({NUMBER}) into\b|{grammar.SQUASH_SUFFIX}\s*$",
    re.I,
)
_FORWARD = re.compile(
    r"(?i)(?<!back.)\b(?:(?:for?e?(?:ward)?|up)-?)?port|cherry|backport\s+(?:of|from)\b"
)
# What follows a name that is the subject of its sentence: "A backport of #12 will follow".
_PREDICATE = re.compile(
    r"""(?ix)[\s`*\])]* (?: (?:to|on|onto|into)\s+\S+\s+ )?
        (?: is | are | was | were | has | have | had | do | does | did | will | won | would | can
          | could | should | may | might | must | needs? | requires? | fail\w* | broke | breaks
          | conflict\w* | caused? | (?:to\s+)? (?: follows? | comes? ) ) (?:n?.t|not)? \b"""
)
_AUTOMATIC = re.compile(r"automat(?:ic|ed) (?:backport|cherry-pick) of [^\n]*")


def cited(pull: Pull, repo: str) -> dict[Name, Firmness]:
    """Nothing here has been checked yet. The most reliable source of claims wins, since copied
    descriptions hold old references."""
    if numbers := recognise.fixes_in_branch(pull):
        return _ranked(pull, [(number, Firmness.CLAIMED) for number in numbers])
    if recognise.is_housekeeping(pull):
        return {}
    # The title of a revert quotes what it takes out.
    title = "" if recognise.is_revert(pull) else pull.title
    bare = re.sub(
        rf"(?i)^(\W*(?:back-?port|bp)(?: of| PR)?)[ -]({NUMBER})(?![\w.-])", r"\1 #\2", title
    )
    in_title = [int(next(filter(None, groups))) for groups in _TITLE.findall(title)]
    tiers: list[list[tuple[Name, Firmness]]] = [
        _Text(repo).read(_AUTOMATIC.findall(pull.body)[-1:]),  # added after a copied description
        _Text(repo).read([*prose_lines(pull.body), ".", title], is_batch=_is_batch(title)),
        [(number, Firmness.CLAIMED) for number in in_title],
        [(name, Firmness.HINTED) for name, _ in _Text(repo).read([bare]) if bare != title],
        [(c, Firmness.CLAIMED) for c in (*recognise.commits_in_branch(pull), *trailers(pull.body))],
    ]
    found: list[tuple[Name, Firmness]] = []
    for tier in tiers:
        is_outranked = any(isinstance(n, int) and f is Firmness.CLAIMED for n, f in found)
        limit = Firmness.HINTED if is_outranked else Firmness.CLAIMED
        found += [(name, min(firmness, limit)) for name, firmness in tier if name != pull.number]
    return _ranked(pull, found)


def says_forward(pull: Pull) -> bool:
    """Whether a PR to the default branch may be saying that it copies another."""
    return bool(recognise.fixes_in_branch(pull) or _FORWARD.search(f"{pull.title}\n{pull.body}"))


def trailers(text: str) -> list[str]:
    """The commits named in git's own words. "Backport of 1a2b3c4" may be part of a sentence."""
    return [trailer.commit for trailer in grammar.trailers(text) if trailer.in_gits_words]


def _is_batch(title: str) -> bool:
    return bool(re.search(r"\b(?:back-?ports|cherry-?picks|batch)\b", title, re.I))


def _ranked(pull: Pull, found: list[tuple[Name, Firmness]]) -> dict[Name, Firmness]:
    """Each name once, the firmest first."""
    ranked: dict[Name, Firmness] = {}
    for level in sorted(Firmness, reverse=True):
        names = (n for n, firmness in found if firmness is level and n != pull.number)
        new = [name for name in dict.fromkeys(names) if name not in ranked]
        ranked |= dict.fromkeys(new[:MAX_NAMED], level)
    return ranked


@dataclass
class _Text:
    repo: str

    def read(self, lines: Iterable[str], is_batch: bool = False) -> list[tuple[Name, Firmness]]:
        """A list takes its meaning from the sentence before it, or else from the title."""
        self._names: list[Name | None] = []
        found: list[tuple[str, Firmness]] = []
        in_list = Firmness.CLAIMED if is_batch else Firmness.MENTIONED
        for line in map(self._with_slots, lines):
            if item := _ITEM.match(line):
                found += _item(line[item.end() :], in_list)
            sentences = re.split(r"(?<=[.!?;])\s+", line)
            found += [each for sentence in sentences for each in _sentence(sentence)]
            if not item:
                in_list = _lead_in(sentences[-1], is_batch)
        named = ((self._names[int(slot)], firmness) for slot, firmness in found)
        return [(name, firmness) for name, firmness in named if name]

    def _with_slots(self, line: str) -> str:
        visible = re.sub(f"[\ue000\ue001\ufeff]|{grammar.HTML_COMMENT}", "", line[:MAX_LINE])
        slotted = _NAME.sub(self._slot, visible)
        # A link to a change stands for that change, whatever its text.
        return re.sub(rf"\[(?:[^\[\]]|\[[^\[\]]*\])*\]\(({_ANY})\)", r"\1", slotted)

    def _slot(self, match: re.Match[str]) -> str:
        name: Name | None
        if match["pull"]:
            mention = next(iter(grammar.mentions(match["pull"], _FORMS)), None)
            repo, name = (mention.repo, mention.number) if mention else (None, None)
        elif commit := match["linked"] or match["commit"]:
            repo, name = match["site"] or match["at"], commit.lower()
        else:
            return "URL"
        self._names.append(name if (repo or self.repo).casefold() == self.repo.casefold() else None)
        return f"\ue000{len(self._names) - 1}\ue001"


def _sentence(text: str) -> Iterator[tuple[str, Firmness]]:
    about_porting = False
    for verb in _VERB.finditer(text):
        if not _is_denied(text[: verb.start()]):
            about_porting = True
            claim = _CLAIM.match(text, verb.end())
            if claim and not (_PREDICATE.match(text, claim.end()) or text.endswith("?")):
                yield from ((slot, Firmness.CLAIMED) for slot in re.findall(_SLOT, claim[1]))
    is_hint = about_porting and not _DENIAL.search(re.sub(r"(?i)\bto\b", "", text))
    for slot in re.findall(_SLOT, _CLOSES.sub("", text)):
        yield slot, Firmness.HINTED if is_hint else Firmness.MENTIONED


def _is_denied(before: str) -> bool:
    """Only the last few words count, and none that a bracket or a colon has closed off."""
    clause = re.split(r"[(\[\]:,]", before)[-1]
    is_struck = before.count("~~") % 2 == 1
    is_another = _ANOTHER.search(before[-40:])
    return bool(is_struck or is_another or _DENIAL.search(" ".join(clause.split()[-5:])))


def _lead_in(text: str, is_batch: bool) -> Firmness:
    """What a list that follows this sentence says of its items."""
    verb = _VERB.search(text)
    if _LEFT_OUT.search(text) or (verb and _is_denied(text[: verb.start()])):
        return Firmness.MENTIONED
    # After "Backport of #12", a list describes the change.
    if verb and not re.search(_ANY, text):
        is_plain = not _DENIAL.search(re.sub(r"(?i)\bto\b", "", text[verb.end() :]))
        return Firmness.CLAIMED if is_plain else Firmness.MENTIONED
    return Firmness.HINTED if is_batch and not _DENIAL.search(text) else Firmness.MENTIONED


def _item(text: str, firmness: Firmness) -> Iterator[tuple[str, Firmness]]:
    """An item is one change, named at its start or, after its title, at its end."""
    text = text.strip("*_` ")
    first = re.match(rf"(?:PR\s+|commit\s+)?({_ANY}(?:{_JOIN}{_ANY})*)(.*)", text, re.I)
    last = re.search(rf"(.*?)(?:^|[(\[:-]\s*|\s){_SLOT}[)\].]*$", text)
    if first and not (_LEFT_OUT.search(first[2]) or _PREDICATE.match(first[2])):
        yield from ((slot, firmness) for slot in re.findall(_SLOT, first[1]))
    elif last and not first and not _CLOSES.search(text):
        is_suffix = text.rstrip(".").endswith(")")
        yield last[2], firmness if is_suffix else min(firmness, Firmness.HINTED)
