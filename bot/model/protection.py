"""What a branch's rulesets and classic protection demand."""

from dataclasses import dataclass
from typing import Literal, get_args

Method = Literal["squash", "merge", "rebase"]
METHODS: tuple[Method, ...] = get_args(Method)  # in the order that the bot prefers


@dataclass(frozen=True)
class RequiredCheck:
    name: str
    app: int | None = None  # the id of the only App that may report it


@dataclass(frozen=True)
class Pattern:
    operator: str  # starts_with, ends_with, contains or regex
    pattern: str
    negate: bool = False


@dataclass(frozen=True)
class Protection:
    kinds: tuple[str, ...] = ()  # every rule's type, as rulesets spell it
    checks: tuple[RequiredCheck, ...] = ()
    strict: bool = False  # a PR must hold the branch's tip. Classic protection does not tell.
    reviews: int = 0
    methods: tuple[Method, ...] = METHODS
    name_patterns: tuple[Pattern, ...] = ()
    message_patterns: tuple[Pattern, ...] = ()

    @property
    def signatures(self) -> bool:
        return "required_signatures" in self.kinds

    @property
    def linear(self) -> bool:
        return "required_linear_history" in self.kinds

    @property
    def queue(self) -> bool:
        return "merge_queue" in self.kinds

    def __or__(self, other: "Protection") -> "Protection":
        """Rules add up, and the strictest wins."""
        return Protection(
            tuple(dict.fromkeys(self.kinds + other.kinds)),
            tuple(dict.fromkeys(self.checks + other.checks)),
            self.strict or other.strict,
            max(self.reviews, other.reviews),
            tuple(method for method in self.methods if method in other.methods),
            self.name_patterns + other.name_patterns,
            self.message_patterns + other.message_patterns,
        )


@dataclass(frozen=True)
class Rules:
    """A branch's protection as last read, from its two sources."""

    rulesets: Protection = Protection()
    etag: str | None = None
    classic: Protection = Protection()

    @property
    def combined(self) -> Protection:
        return self.rulesets | self.classic
