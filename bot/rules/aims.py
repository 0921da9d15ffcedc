"""Splits a command that names other PRs into one command for each.

/servicing approve #15 #16@1a2b3c4 for 2027-03        /backport 1a2b3c4 to 8.0
"""

import re
from dataclasses import replace

from bot.model import grammar
from bot.model.grammar import Form
from bot.model.pull import same_name
from bot.rules.commands import DECISIONS, Aim, Command, Verb
from bot.rules.lines import named
from bot.rules.scene import Scene

MAX_AIMS = 100  # in one comment

_ANYWHERE = (Verb.TO, Verb.CANCEL, Verb.STATUS, *DECISIONS, Verb.DEFER, Verb.EXCEPTION)
# On a PR, `blocker #3` could as well mean that #3 blocks this one.
ON_ISSUES = (*_ANYWHERE, Verb.WAIVE, Verb.SIGN_OFF, Verb.MERGE, Verb.BLOCKER, Verb.VERIFIED)
_FORMS = (Form.PLAIN, Form.WITH_REPO, Form.PULL_LINK, Form.ISSUE_LINK, Form.GH)
_PULL = re.compile(
    rf"(?P<name>{grammar.mention_pattern(_FORMS)})(?:/files)?/?(?:@(?P<head>{grammar.COMMIT}))?",
    re.I,
)
_COMMIT = re.compile(grammar.COMMIT_MENTION, re.I)
_WORD = re.compile(r"[^\s,;]+")
_JOINERS = ("and", "&", "pr", "prs", "please", "of")
_RELEASE_FIRST = re.compile(r"(?i)((?:(?:for|to) )?\d{4}-\d\d):? (.*)")
# In "reject #15 already fixes this", #15 is part of the reason.
_SENTENCE = re.compile(
    r"(?i)(already|are|broke|can|cover|did|do|doe|fixe|had|ha|have|i|landed|make|merged|must"
    r"|replace|seem|should|supersede|wa|were|will|would)(s|d|ed)?(n.t)?\b"
)


def split(scene: Scene, host: int, on_issue: bool, command: Command) -> list[Command]:
    """Empty if the command is about the place where it was given, or is unclear."""
    verb = command.verb
    if verb not in (ON_ISSUES if on_issue else _ANYWHERE):
        return []
    aims, rest = _leading(scene, command, command.argument)
    if not aims and (release := _RELEASE_FIRST.match(command.argument)):
        aims, rest = _leading(scene, command, release[2])
        aims, rest = ([], "") if rest else (aims, release[1])
    if not aims and on_issue and verb is Verb.TO:
        aims, rest = _among_targets(scene, command)
    if not aims and on_issue and verb is Verb.STATUS:
        aims, rest = [Aim(host)], command.argument
    may_be_subject = len(aims) == 1 and re.match(r"[a-z]+[^\Wsu]s\b", rest)
    is_sentence = _SENTENCE.match(rest) or (may_be_subject and verb is not Verb.APPROVE)
    # A branch such as `releases/8.0` starts like a verb.
    if is_sentence and not on_issue and not named(_WORD.findall(rest)[0], scene.targets):
        return []
    rest = rest.lstrip(" ,;:-\u2013\u2014")
    return [replace(command, aim=aim, argument=rest) for aim in dict.fromkeys(aims)]


def are_too_many(scene: Scene, found: list[Command]) -> bool:
    return sum(len(split(scene, 0, True, command)) for command in found) > MAX_AIMS


def _leading(scene: Scene, command: Command, text: str) -> tuple[list[Aim], str]:
    """What the text starts by naming, and the rest. A colon or a full stop ends the list."""
    aims, rest = [], text
    for word in _WORD.finditer(text):
        if aim := _aim(scene, command, word[0]):
            aims.append(aim)
            if word[0].endswith((":", ".")):
                return aims, f":{text[word.end() :]}"
            rest = text[word.end() :]
        elif word[0].casefold() not in _JOINERS:
            break
    return aims, rest.strip()


def _among_targets(scene: Scene, command: Command) -> tuple[list[Aim], str]:
    """`8.0 #12 with #11`, which on a PR might be a `with` left out."""
    targets, *together = re.split(r"(?i)(?=\bwith\b)", command.argument, maxsplit=1)
    words = {word: _aim(scene, command, word) for word in _WORD.findall(targets)}
    rest = [word for word, aim in words.items() if not aim]
    return list(filter(None, words.values())), " ".join([*rest, *together])


def _aim(scene: Scene, command: Command, word: str) -> Aim | None:
    word = word.strip("`*()<>.:!")
    if pull := _PULL.fullmatch(word):
        mention, own = grammar.mentions(pull["name"], _FORMS)[0], scene.repo.name
        repo = "" if same_name(mention.repo or own, own) else mention.repo or ""
        return Aim(mention.number, (pull["head"] or "").lower(), repo)
    commit = _COMMIT.fullmatch(word) if command.family == "backport" else None
    if commit and not named(word, scene.lines):
        return Aim(None, commit["commit"].lower())
    return None
