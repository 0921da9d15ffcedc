"""Whether a PR carries a fix, by what it says and what it changes.

A wrong link shows a fix on a line that lacks it, so it costs more than a missed one. Where the
evidence is mixed the answer is "maybe", which opens no duplicate and asks a person.
"""

from typing import Literal

from bot.model.change import Likeness
from bot.rules.citations import Firmness

Answer = Literal["yes", "maybe", "no"]

# The share of a fix's lines that links a PR, and the share that raises the question.
_ENOUGH = {Firmness.HINTED: 0.5, Firmness.MENTIONED: 0.6, Firmness.SILENT: 0.9}
_SUSPICIOUS = {Firmness.HINTED: 0.0, Firmness.MENTIONED: 0.25, Firmness.SILENT: 0.5}


def carries(firmness: Firmness, found: Likeness, is_odd_revert: bool = False) -> Answer:
    """`is_odd_revert` says that the PR is a revert and the fix is none, so the PR more likely
    takes out that fix's backport, or restores one."""
    if found.undoes or found.is_unrelated or (is_odd_revert and firmness is not Firmness.CLAIMED):
        return "no"
    if firmness is Firmness.CLAIMED:
        if is_odd_revert:
            return "yes" if found.share >= _ENOUGH[Firmness.HINTED] else "no"
        return "yes" if found.shares_files else "maybe"  # a port by hand may share no line
    if not found.shares_files or found.share < _SUSPICIOUS[firmness]:
        return "no"
    return "yes" if found.is_whole and found.share >= _ENOUGH[firmness] else "maybe"
