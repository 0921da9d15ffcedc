"""Learns how a project names the release tags of each line."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from glob import escape
from itertools import takewhile
from typing import NamedTuple

from bot.config.schema import Line
from bot.rules.lines import release_tags

Numbers = tuple[int, ...]

_NUMBERS = re.compile(r"\d{1,9}(?:([._-])\d{1,9}(?:\1\d{1,9})*)?")
_LETTER = "[a-z]"
_NO_RELEASE = re.compile(
    r"(?<![a-z])(rc|pre|preview|alpha|beta|dev|nightly|snapshot|canary|candidate|test|eol|eom)"
    r"(?![a-z])|\d[._-]?([abm]|cr)\d+$",
    re.IGNORECASE,
)


class Style(NamedTuple):
    """`netty-4.1.9.Final` has the prefix `netty-`, the separator `.` and the suffix `.Final`."""

    prefix: str
    separator: str
    suffix: str


class Tag(NamedTuple):
    name: str
    style: Style
    numbers: Numbers


def with_tags(
    lines: Sequence[Line],
    names: Collection[str],
    held: Mapping[str, set[str]],
    mainline: str,
) -> list[Line]:
    """Sets `tags` where the default would not do. `held` has the tags in each branch's history."""
    releases = _without_variants([tag for name in sorted(names) if (tag := _read(name))])
    on = {name: [tag for tag in releases if tag.name in tags] for name, tags in held.items()}
    stems = {line.branch: _stem(line.version) for line in lines}
    found = {branch: _within(stem, on.get(branch, ())) for branch, stem in stems.items()}
    # `2019.3/staging` may ship v7.1.8. But a line above one whose number fits has not shipped yet.
    fitting = [position for position, line in enumerate(lines) if found[line.branch]]
    taken = set(held.get(mainline, ()))
    for line in lines[: max(fitting, default=len(lines))]:
        dotted = [tag for tag in on.get(line.branch, ()) if tag.numbers[1:]]
        own = [tag for tag in dotted if tag.name not in taken]
        if dotted and not own and _is_apart(line, releases):
            own = [max(dotted, key=lambda tag: tag.numbers)]  # the release that it was cut from
        taken.update(held.get(line.branch, ()))
        if own and not found[line.branch]:
            stems[line.branch], found[line.branch] = _shared_stem(own), own
    # Some tag a release commit that lies beside the branch.
    found = {branch: tags or _within(stems[branch], releases) for branch, tags in found.items()}
    # A line that has not shipped yet will be tagged as the newest one was.
    latest = next((tags for tags in reversed(found.values()) if tags), [])
    learnt = []
    for line in lines:
        stem, examples = stems[line.branch], found[line.branch] or latest
        patterns = [
            pattern
            for style in (_styles(examples) if stem else ())
            for pattern in _patterns(style, stem, releases)
        ]
        learnt.append(_simplest(line, tuple(patterns), names))
    return learnt


def _read(name: str) -> Tag | None:
    """None for a pre-release, or a name with no version."""
    runs = list(_NUMBERS.finditer(name))
    if not runs or _NO_RELEASE.search(name):
        return None
    run = max(runs, key=lambda run: (len(re.findall(r"\d+", run[0])), run.start()))
    prefix, suffix = name[: run.start()], name[run.end() :]
    # Suffixes that count up, as in 1.1.1w and 17.0.2+8, are one style.
    suffix = _LETTER if re.fullmatch(_LETTER, suffix) else re.sub(r"\d+", "*", escape(suffix))
    style = Style(escape(prefix), run[1] or ".", suffix)
    return Tag(name, style, tuple(map(int, re.findall(r"\d+", run[0]))))


def _without_variants(tags: list[Tag]) -> list[Tag]:
    """Where v1.2.3 has a v1.2.3-testnet beside it, that suffix never marks a release."""
    plain = {(tag.style.prefix, tag.numbers) for tag in tags if not tag.style.suffix}
    beside = {tag.style for tag in tags if (tag.style.prefix, tag.numbers) in plain}
    return [tag for tag in tags if tag.style not in beside or tag.style.suffix in ("", _LETTER)]


def _stem(version: str) -> Numbers:
    """A band such as 9.0.1xx has none, and is left to the default."""
    return () if version.endswith("xx") else tuple(map(int, re.findall(r"\d{1,9}", version)))


def _is_apart(line: Line, releases: Sequence[Tag]) -> bool:
    """Named after a year or a word, where no tag is. Otherwise it may just be new."""
    stem = _stem(line.version)
    is_year = bool(stem) and stem[0] > 2000 and all(tag.numbers[0] < 2000 for tag in releases)
    return is_year or line.version.isalpha()


def _within(stem: Numbers, tags: Iterable[Tag]) -> list[Tag]:
    return [tag for tag in tags if stem and tag.numbers[: len(stem)] == stem]


def _shared_stem(tags: Sequence[Tag]) -> Numbers:
    style = _styles(tags)[0]
    versions = sorted(tag.numbers[:-1] for tag in tags if tag.style == style)
    ends = zip(versions[0], versions[-1], strict=False)
    return tuple(one for one, _ in takewhile(lambda pair: pair[0] == pair[1], ends)) or versions[-1]


def _styles(tags: Sequence[Tag]) -> list[Style]:
    """The main one, its other spellings, and any that carried on where it stopped."""
    counts = Counter(tag.style for tag in tags)
    if not counts:
        return []
    # Beside v1.2.3, api/v1.2.3 is the tag of something else.
    main = max(counts, key=lambda style: (not style.suffix, counts[style], -len(style.prefix)))
    last = max(tag.numbers for tag in tags if tag.style == main)
    renamed = [t for t in tags if t.numbers > last and t.style.suffix == main.suffix]
    successors = {min(renamed, key=lambda tag: len(tag.style.prefix)).style} if renamed else set()
    akin = {main._replace(suffix=_LETTER), main._replace(prefix=f"v{main.prefix}")}
    return [main, *sorted(successors | (akin & counts.keys() - {main}))]


def _patterns(style: Style, stem: Numbers, releases: Sequence[Tag]) -> list[str]:
    prefix, separator, suffix = style
    alike = [tag for tag in releases if tag.style == style]
    # The stem as its tags write it, since 24.04 is not 24.4.
    written = next((re.findall(r"\d+", t.name[len(prefix) :]) for t in _within(stem, alike)), stem)
    start = prefix + separator.join(map(str, written[: len(stem)]))
    depths = {len(tag.numbers) for tag in alike}
    patterns = [f"{start}{suffix}"] if len(stem) in depths else []
    if max(depths) > len(stem) or not patterns:
        patterns.append(f"{start}{separator}*{suffix}")
        if not suffix:  # only numbers may follow
            patterns.append(f"!{start}{separator}*[!0-9{separator}]*")
    return patterns


def _simplest(line: Line, patterns: tuple[str, ...], names: Collection[str]) -> Line:
    """Patterns are written down only if the default lacks one, or would take other tags."""
    learnt, tags = line.model_copy(update={"tags": patterns}), dict.fromkeys(names, "")
    samples = {pattern.replace("*", "1"): "" for pattern in patterns if pattern[0] != "!"}
    agree = release_tags(learnt, tags | samples) == release_tags(line, tags | samples)
    return line if agree or not patterns else learnt
