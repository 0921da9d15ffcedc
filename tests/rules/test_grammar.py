import random
from dataclasses import replace

import pytest

from bot.git.messages import read_clues, with_trailers
from bot.model import grammar
from bot.model.grammar import Form, Trailer
from bot.rules import citations, mentions
from tests.rules.test_recognise import SHA, pull

HERE = "acme/runtime"
WRITTEN = {
    Form.PULL_LINK: "https://github.com/{repo}/pull/{number}",
    Form.ISSUE_LINK: "https://github.com/{repo}/issues/{number}",
    Form.WITH_REPO: "{repo}#{number}",
    Form.PLAIN: "#{number}",
    Form.ATTACHED: "PR#{number}",
    Form.GH: "GH-{number}",
    Form.PATH: "github.com/acme/sdk/pull/{number}",
}
SCRAPS = [
    *("#", "GH-", "/pull/", "/issues/", "https://github.com/", HERE, "@", "12", "0", SHA),
    *("backport of ", "cherry picked from commit ", "regressed in ", 'Revert "', "Reverts "),
    *(" ", "\n", "(", ")", "[", "]", '"', ".", "/", "PR", "\u0663", "\u017f", "\u212a", "\u7684"),
]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("See #12, (#13) and gh-14.", [(None, 12), (None, 13), (None, 14)]),
        ("acme/my.sdk#3", [("acme/my.sdk", 3)]),
        ("https://git.example/acme/sdk/pull/3/files#r4", [("acme/sdk", 3)]),
        ("\u4fee\u590d#12\u7684", [(None, 12)]),
        ("#0 #012 #12a #1234567890 #\u0663 high-5", []),
    ],
)
def test_mentions(text, found):
    assert [(m.repo, m.number) for m in grammar.mentions(text, list(Form))] == found


@pytest.mark.parametrize(
    ("form", "readers"),
    [
        (Form.PLAIN, "references culprits cited clues"),
        (Form.ATTACHED, "references cited"),
        (Form.WITH_REPO, "references culprits cited"),
        (Form.GH, "cited clues"),
        (Form.PULL_LINK, "references culprits cited clues"),
        (Form.ISSUE_LINK, "references culprits"),
        (Form.PATH, "clues"),
    ],
)
def test_which_reader_trusts_which_form(form, readers):
    text = WRITTEN[form].format(repo=HERE, number=12)
    found = {
        "references": mentions.references(text, HERE),
        "culprits": mentions.culprits(f"Regressed in {text}", HERE),
        "cited": citations.cited(pull(body=f"Backport of {text}"), HERE),
        "clues": read_clues(f"Backport of {text}").references,
    }
    assert [reader for reader in found if found[reader]] == readers.split()


@pytest.mark.parametrize(
    ("subject", "merged", "squashed"),
    [
        ("Merge pull request #12 from dev/topic", 12, None),
        ("Merge PR #12 into main", 12, None),
        ("Fix (#7) (#12)", None, 12),
        ("Fix (gh-12).", None, 12),
        ("Fix (#12) again", None, None),
        ("Do not Merge pull request #12", None, None),
    ],
)
def test_the_pr_that_landed_a_commit(subject, merged, squashed):
    assert (grammar.merged_pr(subject), grammar.squashed_pr(subject)) == (merged, squashed)


@pytest.mark.parametrize(
    ("text", "in_gits_words"),
    [
        (f"(cherry picked from commit {SHA})", True),
        (f"Cherry-picked from commit {SHA.upper()}.", True),
        (f"cherry-picked from {SHA}", False),
        (f"cherrypicked from commit: {SHA}", False),
        (f"Backport of {SHA}", False),
        (f"back-ported from commit {SHA}", False),
    ],
)
def test_trailers_in_gits_words_and_in_others(text, in_gits_words):
    assert grammar.trailers(text) == [Trailer(SHA, in_gits_words)]
    assert read_clues(f"Fix\n\n{text}").picked_from == (SHA,)
    assert citations.trailers(text) == ([SHA] if in_gits_words else [])


@pytest.mark.parametrize(
    ("word", "is_commit"),
    [("A5F9700", True), (SHA, True), ("f" * 64, True), ("a5f970", False), ("f" * 65, False)],
)
def test_commit_ids(word, is_commit):
    assert grammar.is_commit(word) == is_commit
    assert bool(grammar.trailers(f"cherry picked from commit {word}")) == is_commit


@pytest.mark.parametrize(
    ("title", "looks_so", "quoted"),
    [
        ('Revert "Fix" (#12)', True, "Fix"),
        ('[8.0]: [gc] Revert "Revert "Fix""', True, 'Revert "Fix"'),
        ('revert "Fix"', True, None),
        ('Revert "A title that was cut sho', True, None),
        ("Revert to the old parser", False, None),
        ('Do not Revert "Fix"', False, None),
    ],
)
def test_titles_of_reverts(title, looks_so, quoted):
    assert (grammar.looks_like_revert(title), grammar.reverted_title(title)) == (looks_so, quoted)


@pytest.mark.parametrize(
    ("lines", "number"),
    [
        ("PR-URL: https://h/acme/runtime/pull/12\nReviewed-By: dev", 12),
        ("PR-URL: https://h/acme/runtime/pull/12\r\nBackport-PR-URL: #13\r", 13),
        ("Pull Request resolved: https://h/acme/runtime/pull/12", 12),
        ("Closes #12 from dev/topic.", 12),
        ("Closes #12", None),
        ("See PR-URL: #12", None),
    ],
)
def test_the_pr_that_a_landing_script_names(lines, number):
    assert read_clues(f"Fix\n\n{lines}").pr == number


def test_what_a_message_reverts():
    message = f"Reverts {HERE}#12\nReverts #13\nIt Reverts #14\nThis reverts commit\n{SHA}."
    assert grammar.reverted_prs(message) == [12, 13]
    assert grammar.reverted_commits(message) == [SHA]


@pytest.mark.parametrize("seed", range(3))
def test_what_is_written_is_read_back(seed):
    dice = random.Random(seed)
    for _ in range(200):
        forms = dice.choices(list(Form), k=dice.randint(1, 6))
        written = [(form, dice.randrange(1, 10 ** dice.randint(1, 9))) for form in forms]
        gap = dice.choice([" ", ", ", "\n", ") (", " and "])
        text = gap.join(WRITTEN[form].format(repo=HERE, number=n) for form, n in written)
        trusted = dice.sample(list(Form), dice.randint(1, len(Form)))
        found = [(m.form, m.number) for m in grammar.mentions(text, trusted)]
        assert found == [(form, number) for form, number in written if form in trusted]

        commits = [dice.randbytes(20).hex() for _ in forms]
        message = with_trailers(text.encode(), commits).decode()
        assert citations.trailers(message) == list(read_clues(message).picked_from) == commits


@pytest.mark.parametrize("seed", range(3))
def test_any_text_can_be_read_and_a_mention_is_never_proof(seed):
    dice = random.Random(seed)
    for _ in range(500):
        text = "".join(dice.choices(SCRAPS, k=dice.randint(1, 12)))
        assert all(0 < m.number < 2**31 for m in grammar.mentions(text, list(Form)))
        mentions.culprits(f"Regressed in {text}", HERE)
        citations.cited(pull(text, text), HERE)
        assert set(citations.trailers(text)) <= set(read_clues(text).picked_from)

        message = f"Fix\n\n{text}"
        mention = WRITTEN[dice.choice(list(Form))].format(repo=HERE, number=77)
        clues = read_clues(f"{message}\n\nSee the backport {mention}")
        assert replace(clues, references=()) == replace(read_clues(message), references=())
