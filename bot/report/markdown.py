"""People's Markdown as HTML that can do nothing but be read, and link to the web."""

from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A relative address means a place on GitHub, and here would lead into the page."""
        return url.lower().startswith(("https://", "http://"))


# An image becomes a link to it.
_PARSER = _Parser("js-default", {"html": False, "breaks": True}).disable("image")


@lru_cache(512)  # a long one can take a second
def as_html(text: str) -> Markup:
    tokens = _PARSER.parse(text)
    for token in tokens:
        for each in (token, *(token.children or ())):
            _tame(each)
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _tame(token: Token) -> None:
    token.attrs.pop("style", None)  # a column's alignment, which the page's policy forbids
    if token.type == "fence":
        token.info = ""
    if token.type == "link_open":
        token.attrSet("rel", "nofollow noreferrer")
    if token.type.startswith("heading_"):  # the page's own outline stays as it is
        token.tag = "p"
        token.attrs = {"class": "subhead"} if token.nesting > 0 else {}
