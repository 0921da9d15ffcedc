"""A plain read-only page behind the `html_url` of each public issue and pull request."""

import re

from jinja2 import Template

from bot.sandbox.messages import Response, found
from bot.sandbox.model import Hub

PATH = re.compile(r"/([^/]+/[^/]+)/(?:pull|issues)/(\d{1,9})")
PAGE = Template(
    """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{{ issue.title }}</title>
<style>
  body { font-family: system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
  pre { white-space: pre-wrap; background: #f6f8fa; padding: 1rem }
</style>
<p>Sandbox · {{ issue.repo.full_name }}</p>
<h1>{{ issue.title }} #{{ issue.number }}</h1>
<p>{{ "merged" if issue.merged_at else issue.state }} · by {{ issue.user.login }}
{% if issue.head %} · {{ issue.head }} into {{ issue.base }}{% endif %}</p>
<p>Labels: {{ issue.labels | join(", ", "name") or "none" }}</p>
<pre>{{ issue.body or "No description." }}</pre>
{% for comment in issue.comments %}
<h2 id="issuecomment-{{ comment.id }}">{{ comment.user.login }}, {{ comment.created_at }}</h2>
<pre>{{ comment.body }}</pre>
{% endfor %}
</html>
""",
    autoescape=True,
)


def answer(hub: Hub, name: str, number: str) -> Response:
    issue = found(found(hub.repo(name, None)).issues.get(int(number)))
    html = PAGE.render(issue=issue).encode(errors="replace")
    return Response(200, html, {"Content-Type": "text/html; charset=utf-8"})
