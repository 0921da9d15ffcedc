from itertools import product


def test_close_commits_have_the_bases_that_git_gives(project):
    commits = [project.tip(), project.commit("main", {}), project.commit("release", {})]
    commits.append(project.do("main", "merge", "--no-edit", commits[2]))
    commits.append(project.do("release", "merge", "--no-edit", commits[1]))
    commits.append(project.commit("main", {}))
    for a, b in product(commits, repeat=2):
        base = project.git("merge-base", a, b)
        assert (project.repo.merge_base(a, b), project.repo.is_ancestor(a, b)) == (base, base == a)
