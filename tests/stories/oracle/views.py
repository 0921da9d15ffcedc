"""Reads what each view says, as a person would, into claims of one shape."""

import re
from dataclasses import dataclass

HEADINGS = {"Not ready to merge": "open", "Ready to merge": "ready"}


@dataclass(frozen=True)
class Claim:
    line: str
    state: str
    tag: str | None = None
    reverted: bool = False
    pr: int | None = None
    verified: bool = False

    def __str__(self):
        tag, mark = f" in {self.tag}" if self.tag else "", ", reverted" if self.reverted else ""
        return f"{self.state}{tag}{mark}" + (f" (#{self.pr})" if self.pr else "")


def of_row(row):
    """A row of `status --json`, or a branch of `where --json`."""
    line = re.match(r"release/([\d.]+)", row["branch"])[1]
    return Claim(line, row["state"], row["tag"], bool(row.get("reverted")), row["pr"])


def of_where(found, number):
    branches = (b for fix in found["fixes"] if fix["pr"] == number for b in fix["branches"])
    return [of_row(branch) for branch in branches if branch["branch"] != "main"]


def of_fix_comment(text):
    rows = re.findall(r"^\| ([\d.]+) \| `.*?` \| (\w+)(.*?) \| #?(\d*) \|(.*)$", text, re.M)
    return [
        Claim(line, state, _tag(more), _says_reverted(more + rest), int(pr) if pr else None)
        for line, state, more, pr, rest in rows
    ]


def of_pr_comment(text, line):
    heading = re.search(r"^### (.*)$", text, re.M)[1]
    state = HEADINGS.get(heading) or re.match(r"\w+", heading)[0].lower()
    return Claim(line, state, _tag(heading), _says_reverted(text), None, "Verified by" in text)


def of_page(html):
    claims = []
    for item in re.findall(r"<li>(.*?)</li>", html.partition("<h2>Timeline")[0], re.S):
        state = re.search(r'class="state (\w+)"', item)
        if state and state[1] != "gap":
            line, tag = (
                re.search(r"<b>([\d.]+)</b>", item)[1],
                _tag(item.partition("Shipped in")[2]),
            )
            verified = "Verified by" in item
            claims.append(Claim(line, state[1], tag, _says_reverted(item), None, verified))
    return claims


def shipping_dates(html, line):
    """From the page's timeline."""
    items = re.findall(r'<li class="is-shipped">(.*?)</li>', html, re.S)
    return [re.search(r'datetime="(.*?)"', item)[1] for item in items if f">{line}<" in item]


def of_notes(text, fix):
    """The release of each note on the fix, and whether the note says that it was reverted."""
    found, release = [], None
    for row in text.splitlines():
        if row.startswith("## "):
            release = row.partition(": ")[2] or None
        elif row.startswith("- ") and f"Fix {fix}" in row and not row.startswith('- Revert "'):
            found.append((release, _says_reverted(row)))
    return found


def of_digest(text):
    """The section and number of each entry, and the kind and number of each change."""
    entries, section = set(), None
    for row in text.splitlines():
        if match := re.fullmatch(r"(\w.*) \(\d+\)", row):
            section = "At risk" if "at risk" in match[1].lower() else match[1]
        elif match := re.match(r"  - \S+#(\d+) \[([\d.]+)\]", row):
            entries.add((section, int(match[1]), match[2]))
    listed = re.findall(r"^  (Merged|Shipped|Dropped) \(\d+\): (.*)$", text, re.M)
    changes = {(k.lower(), int(n)) for k, refs in listed for n in re.findall(r"#(\d+)", refs)}
    return entries, changes


def _tag(text):
    return match[0] if (match := re.search(r"v\d+\.\d+\.\d+", text)) else None


def _says_reverted(text):
    return "revert" in text.lower()
