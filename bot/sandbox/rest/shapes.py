"""The JSON of the resources that several routes return."""

from collections import Counter
from typing import Literal, get_args
from urllib.parse import quote

from bot.sandbox import signing
from bot.sandbox.gitstore import Commit, Signature
from bot.sandbox.messages import Json
from bot.sandbox.model import Comment, Issue, Label, Milestone, Pull, Repo, User, node_id

GHOST = User(10137, "ghost", "User", "2008-05-13T06:14:25Z")
Content = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]
USER_LINKS = (
    "events followers following gists organizations received_events repos starred subscriptions"
)
REPO_LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags hooks issue_comment
    issue_events issues keys labels languages merges milestones notifications pulls releases
    stargazers statuses subscribers subscription tags teams trees
"""
REPO_COUNTS = """
    forks forks_count network_count open_issues open_issues_count size stargazers_count
    subscribers_count watchers watchers_count
"""
REPO_FLAGS = "disabled has_discussions has_downloads has_pages has_projects has_wiki"
FILE_STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


def ids(kind: str, number: int) -> Json:
    return {"id": number, "node_id": node_id(kind, number)}


def association(repo: Repo, user: User) -> str:
    if user is repo.owner:
        return "OWNER"
    return "MEMBER" if user.kind == "User" and repo.role_of(user) else "NONE"


class Shapes:
    def __init__(self, origin: str, api: str) -> None:
        self.origin, self.api = origin, api
        # A page of pull requests repeats the same few accounts, milestones and repository.
        self._users: dict[User, Json] = {}
        self._repos: dict[Repo, Json] = {}
        self._tally: Counter[tuple[Milestone | None, str]] = Counter()

    def url(self, repo: Repo, path: str = "") -> str:
        return f"{self.api}/repos/{repo.full_name}/{path}".removesuffix("/")

    def html(self, repo: Repo, path: str = "") -> str:
        return f"{self.origin}/{repo.full_name}/{path}".removesuffix("/")

    def user(self, user: User) -> Json:
        user = GHOST if user.deleted else user
        if user not in self._users:
            url, html = (
                f"{self.api}/users/{quote(user.login)}",
                f"{self.origin}/{quote(user.login)}",
            )
            self._users[user] = {
                **ids("U", user.id),
                "login": user.login,
                "type": user.kind,
                "site_admin": False,
                "url": url,
                "html_url": html,
                "avatar_url": f"{html}.png",
                "gravatar_id": "",
                **{f"{name}_url": f"{url}/{name}" for name in USER_LINKS.split()},
            }
        return self._users[user]

    def app(self, user: User) -> Json:
        assert user.app
        page = f"{self.origin}/apps/{user.app.slug}"
        return {
            **ids("A", user.app.id),
            "slug": user.app.slug,
            "client_id": user.app.client_id,
            "name": user.app.slug,
            "owner": self.user(user),
            "description": None,
            "external_url": page,
            "html_url": page,
            "created_at": user.created_at,
            "updated_at": user.created_at,
            "permissions": user.app.permissions,
            "events": [],
        }

    def repo(self, repo: Repo) -> Json:
        if repo not in self._repos:
            url, host = self.url(repo), self.origin.removeprefix("http://")
            self._repos[repo] = {
                **ids("R", repo.id),
                "name": repo.name,
                "full_name": repo.full_name,
                "owner": self.user(repo.owner),
                "private": repo.private,
                "visibility": "private" if repo.private else "public",
                "archived": repo.archived,
                "default_branch": repo.git.default_branch,
                "fork": repo.parent is not None,
                "has_issues": repo.parent is None,
                "created_at": repo.created_at,
                "updated_at": repo.created_at,
                "pushed_at": repo.pushed_at or repo.created_at,
                "url": url,
                "html_url": self.html(repo),
                "clone_url": f"{self.html(repo)}.git",
                "svn_url": self.html(repo),
                "git_url": f"git://{host}/{repo.full_name}.git",
                "ssh_url": f"git@{host}:{repo.full_name}.git",
                **{f"{name}_url": f"{url}/{name}" for name in REPO_LINKS.split()},
                **dict.fromkeys(REPO_COUNTS.split(), 0),
                **dict.fromkeys(REPO_FLAGS.split(), False),
                **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
            }
        return self._repos[repo]

    def label(self, repo: Repo, label: Label) -> Json:
        return {
            **ids("LA", label.id),
            "url": self.url(repo, f"labels/{quote(label.name, safe='')}"),
            "name": label.name,
            "color": label.color,
            "description": label.description,
            "default": False,
            "archived_at": None,
            "archived_by": None,
        }

    def milestone(self, repo: Repo, milestone: Milestone) -> Json:
        url = self.url(repo, f"milestones/{milestone.number}")
        self._tally = self._tally or Counter((i.milestone, i.state) for i in repo.issues.values())
        return {
            **ids("MI", milestone.id),
            "url": url,
            "html_url": self.html(repo, f"milestone/{milestone.number}"),
            "labels_url": f"{url}/labels",
            "number": milestone.number,
            "title": milestone.title,
            "description": milestone.description,
            "state": milestone.state,
            "creator": self.user(milestone.creator),
            "open_issues": self._tally[milestone, "open"],
            "closed_issues": self._tally[milestone, "closed"],
            "created_at": milestone.created_at,
            "updated_at": milestone.updated_at,
            "closed_at": milestone.closed_at,
            "due_on": milestone.due_on,
        }

    def _conversation(self, issue: Issue) -> Json:
        """What an issue and a pull request have in common."""
        repo, assignees = issue.repo, [self.user(u) for u in issue.assignees if not u.deleted]
        return {
            "number": issue.number,
            "html_url": self.origin + issue.page,
            "comments_url": self.url(repo, f"issues/{issue.number}/comments"),
            "title": issue.title,
            "body": issue.body,
            "state": issue.state,
            "locked": issue.locked,
            "active_lock_reason": issue.lock_reason,
            "user": self.user(issue.user),
            "author_association": association(repo, issue.user),
            "labels": [self.label(repo, label) for label in issue.labels],
            "assignee": assignees[0] if assignees else None,
            "assignees": assignees,
            "milestone": issue.milestone and self.milestone(repo, issue.milestone),
            "created_at": issue.created_at,
            "updated_at": issue.updated_at,
            "closed_at": issue.closed_at,
        }

    def issue(self, issue: Issue) -> Json:
        url = self.url(issue.repo, f"issues/{issue.number}")
        data = {
            "id": issue.id,
            "node_id": issue.node_id,
            **self._conversation(issue),
            "url": url,
            "repository_url": self.url(issue.repo),
            "labels_url": f"{url}/labels{{/name}}",
            "events_url": f"{url}/events",
            "comments": len(issue.comments),
        }
        if isinstance(issue, Pull):
            data["draft"] = issue.draft
            data["pull_request"] = {**self._pull_links(issue), "merged_at": issue.merged_at}
        return data

    def _pull_links(self, pull: Pull) -> Json:
        page = self.origin + pull.page
        return {
            "url": self.url(pull.repo, f"pulls/{pull.number}"),
            "html_url": page,
            "diff_url": f"{page}.diff",
            "patch_url": f"{page}.patch",
        }

    def pull(self, pull: Pull) -> Json:
        """A pull request as lists give it, without `merged`, `mergeable` and the counts."""
        repo, own = pull.repo, self._pull_links(pull)

        def side(owner: User, home: Repo | None, branch: str, sha: str) -> Json:
            return {
                "label": f"{owner.login}:{branch}",
                "ref": branch,
                "sha": sha,
                "user": self.user(owner),
                "repo": home and self.repo(home),
            }

        related = {
            "issue": self.url(repo, f"issues/{pull.number}"),
            "comments": self.url(repo, f"issues/{pull.number}/comments"),
            "commits": f"{own['url']}/commits",
            "review_comments": f"{own['url']}/comments",
            "review_comment": self.url(repo, "pulls/comments{/number}"),
            "statuses": self.url(repo, f"statuses/{pull.head_sha}"),
        }
        links = {"self": own["url"], "html": own["html_url"], **related}
        return {
            "id": pull.pull_id,
            "node_id": pull.node_id,
            **self._conversation(pull),
            **own,
            **{f"{name}_url": url for name, url in related.items()},
            "_links": {name: {"href": url} for name, url in links.items()},
            "head": side(pull.head_owner, pull.head_repo, pull.head, pull.head_sha),
            "base": side(repo.owner, repo, pull.base, pull.base_sha),
            "draft": pull.draft,
            "merged_at": pull.merged_at,
            "merge_commit_sha": pull.merge_commit or pull.test_merge,
            "auto_merge": None,
            "requested_reviewers": [self.user(user) for user in pull.reviewers],
            "requested_teams": [],
        }

    def comment(self, comment: Comment) -> Json:
        issue = comment.issue
        url = self.url(issue.repo, f"issues/comments/{comment.id}")
        counts = Counter(reaction.content for reaction in comment.reactions)
        poster = comment.through or comment.user
        return {
            **ids("IC", comment.id),
            "url": url,
            "html_url": self.origin + comment.page,
            "issue_url": self.url(issue.repo, f"issues/{issue.number}"),
            "body": comment.body,
            "user": self.user(comment.user),
            "author_association": association(issue.repo, comment.user),
            "performed_via_github_app": poster.app and self.app(poster),
            "created_at": comment.created_at,
            "updated_at": comment.updated_at,
            "reactions": {
                "url": f"{url}/reactions",
                "total_count": counts.total(),
                **{content: counts[content] for content in get_args(Content)},
            },
        }

    def commit_link(self, repo: Repo, sha: str) -> Json:
        return {"sha": sha, "url": self.url(repo, f"commits/{sha}")}

    def git_commit(self, repo: Repo, commit: Commit) -> Json:
        def link(sha: str) -> Json:
            url, page = self.url(repo, f"git/commits/{sha}"), self.html(repo, f"commit/{sha}")
            return {"sha": sha, "url": url, "html_url": page}

        verification = signing.verify(repo, commit.sha)
        return {
            **link(commit.sha),
            "node_id": node_id("C", commit.sha),
            "author": vars(commit.author),
            "committer": vars(commit.committer),
            "message": commit.message,
            "tree": {"sha": commit.tree, "url": self.url(repo, f"git/trees/{commit.tree}")},
            "parents": [link(parent) for parent in commit.parents],
            "verification": {
                **verification._asdict(),
                "verified": verification.verified,
                "verified_at": commit.committer.date if verification.verified else None,
            },
        }

    def commit(self, repo: Repo, commit: Commit) -> Json:
        def account(signature: Signature) -> Json | None:
            user = repo.hub.user_by_email(signature.email)
            return self.user(user) if user else None

        data, url = self.git_commit(repo, commit), self.url(repo, f"commits/{commit.sha}")
        outer = {key: data.pop(key) for key in ("sha", "node_id", "html_url", "parents")}
        return {
            **outer,
            "url": url,
            "comments_url": f"{url}/comments",
            "commit": {**data, "comment_count": 0},
            "author": account(commit.author),
            "committer": account(commit.committer),
        }

    def files(self, repo: Repo, old: str, new: str) -> list[Json]:
        entries = []
        for change, patch in zip(
            repo.git.changes(old, new), repo.git.patches(old, new), strict=True
        ):
            path = quote(change.path)
            entry = {
                "sha": change.blob,
                "filename": change.path,
                "status": FILE_STATUSES[change.status],
                "additions": change.additions,
                "deletions": change.deletions,
                "changes": change.additions + change.deletions,
                "blob_url": self.html(repo, f"blob/{new}/{path}"),
                "raw_url": self.html(repo, f"raw/{new}/{path}"),
                "contents_url": self.url(repo, f"contents/{path}?ref={new}"),
            }
            if patch:
                entry["patch"] = patch
            if change.old_path != change.path:
                entry["previous_filename"] = change.old_path
            entries.append(entry)
        return entries
