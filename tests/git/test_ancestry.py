import random
from itertools import product

import pytest

from bot.git import content, graph
from bot.git.objects import Entry, format_commit
from bot.git.queries import parts_of


def test_close_commits_have_the_bases_that_git_gives(project):
    commits = [project.tip(), project.commit("main", {}), project.commit("release", {})]
    commits.append(project.do("main", "merge", "--no-edit", commits[2]))
    commits.append(project.do("release", "merge", "--no-edit", commits[1]))
    commits.append(project.commit("main", {}))
    for a, b in product(commits, repeat=2):
        base = project.git("merge-base", a, b)
        assert (project.repo.merge_base(a, b), project.repo.is_ancestor(a, b)) == (base, base == a)


@pytest.mark.parametrize("seed", range(3))
def test_history_in_memory_answers_as_git_does(project, seed, monkeypatch):
    monkeypatch.setattr(graph, "FEW", 5)
    rng, shop = random.Random(seed), project.repo.workshop
    commits = [project.tip()]
    for number in range(40):
        parents = tuple(rng.sample(commits[-6:], min(rng.choice([1, 1, 1, 2, 3]), len(commits))))
        who = b"a <a@example.com> %d +0000" % (4_000_000_000 + number)
        commits.append(shop.write("commit", format_commit(shop.empty_tree, parents, who, who, b"")))
    questions = [(rng.choice(commits), rng.sample(commits, rng.randrange(3))) for _ in range(30)]

    def answers():
        repo = project.repo
        return [
            (
                repo.between(tip, bases, 99),
                parts_of(repo, (tip,)),
                repo.is_ancestor(tip, commits[20]),
            )
            for tip, bases in questions
        ]

    expected = answers()
    project.repo.expect_many()
    assert answers() == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_files_history_has_every_step_of_a_branch_that_changed_it(project, seed):
    rng, repo, shop = random.Random(seed), project.repo, project.repo.workshop
    blobs = [Entry(0o100644, shop.write("blob", text)) for text in (b"one", b"two")]
    trees = [shop.edit(shop.empty_tree, {b"file": blob}) for blob in blobs]
    commits = [project.tip()]
    for number in range(30):
        parents = tuple(rng.sample(commits[-6:], min(rng.choice([1, 2]), len(commits))))
        who = b"a <a@example.com> %d +0000" % (4_000_000_000 + number)
        made = format_commit(rng.choice(trees), parents, who, who, b"")
        commits.append(shop.write("commit", made))
    for tip, other in (rng.sample(commits[1:], 2) for _ in range(40)):
        steps = repo.rev_list("--first-parent", tip, f"^{other}")
        changed = [step for step in steps if repo.tree_before(step) != repo.tree_of(step)]
        assert content.last_to(repo, [b"file"], tip, f"^{other}") == changed
