"""On generated boards every link works, and every count is the length of the list behind it."""

import html
import re
from functools import cache
from random import Random
from urllib.parse import urldefrag, urlencode, urljoin

import pytest
import requests

from bot.serve.web import pages
from tests.report.boards import PEOPLE, generate
from tests.report.test_page import words

VIEWS = ("", "backports", "matrix", "approvals", "releases", "releases/2024-02", "security")
ROW = r'<div class="place"><span class="state|<th scope="row">'


class Reader:
    def __init__(self):
        self.session, self.counts = requests.Session(), 0
        self.get = cache(self.get)

    def get(self, url):
        response = self.session.get(url)
        assert response.status_code == 200, (url, words(response.text))
        return response.text

    def links(self, url):
        """The address, attributes and text of each link within the site."""
        for attributes, text in re.findall(r"<a (.*?)>(.*?)</a>", self.get(url), re.S):
            target = html.unescape(re.search(r'href="(.*?)"', attributes)[1])
            if not target.startswith("https://github.example"):
                yield urldefrag(urljoin(url, target)).url, attributes, words(text)

    def length(self, url):
        """By counting rows on every page of the list."""
        following = [target for target, attributes, _ in self.links(url) if '"next"' in attributes]
        return len(re.findall(ROW, self.get(url).partition("<h2>Said not")[0])) + sum(
            map(self.length, following)
        )

    def heading(self, url):
        return int(re.search(r'<h1>.*?class="count">(\d+)', self.get(url))[1])

    def check(self, url):
        for target, attributes, text in self.links(url):
            self.get(target)
            is_count = re.search(r'class="(figure|person)', attributes) or re.match(
                r"(See all|Approvals) \d", text
            )
            if is_count:
                count = int(re.search(r"(?<!\S)\d+", text)[0])
                assert count == self.heading(target), (url, text, target)
                assert "/approvals" in target or count == self.length(target), (url, text, target)
                self.counts += 1
        page = self.get(url)
        check_sections(page)
        check_countdowns(page)
        if gaps := re.search(r"(\d+) security gap", page):
            assert int(gaps[1]) == self.length(urljoin(url, "security?" + url.partition("?")[2]))

    def submit(self, url, rng):
        """Any choice from the page's own controls."""
        form = re.search(r'<form class="filters".*?action="(.*?)".*?</form>', self.get(url), re.S)
        if not form:
            return url
        menus = re.findall(r'<select name="(\w+)">(.*?)</select>', form[0], re.S)
        choices = {name: re.findall(r'value="(.*?)"', options) for name, options in menus}
        typed = {"q": ["crash", '"a leak', "core#1"], "person": [*PEOPLE, "nobody"]}
        choices |= {name: values for name, values in typed.items() if f'name="{name}"' in form[0]}
        given = {name: rng.choice(["", rng.choice(values)]) for name, values in choices.items()}
        given |= dict(re.findall(r'"checkbox" name="(\w+)" value="(.*?)"', form[0]))
        query = urlencode({name: html.unescape(value) for name, value in given.items()})
        return f"{urldefrag(urljoin(url, form[1])).url}?{query}"


def check_sections(page):
    for section in page.split("<h2>")[1:]:
        count = re.match(r'[^<]*<span class="count">(\d+)', section)
        if count and "In flight" not in count[0]:
            see_all = re.search(r"See all (\d+)", section)
            assert int(count[1]) == (int(see_all[1]) if see_all else len(re.findall(ROW, section)))


def check_countdowns(page):
    for card in re.split(r'<div class="deadline', page)[1:]:
        card = card.partition("</section>")[0]
        lines = re.findall(r'<div class="tally">(.*?)</div>', card, re.S)
        counts = [[*map(int, re.findall(r'class="figure.*?>(\d+) ', line))] for line in lines]
        if headline := re.search(r">(\d+|nothing) at risk</span></h2>", card):
            assert headline[1] == str(sum(own[0] for own in counts) or "nothing")
        for line, own in zip(lines, counts, strict=True):
            widths = [float(width) for width in re.findall(r'width="([\d.]+)%"', line)]
            shares = [100 * count / max(map(sum, counts)) for count in own if count]
            assert widths == pytest.approx(shares, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_every_link_works_and_every_count_is_its_list(seed, tmp_path, stack, serve, monkeypatch):
    for name, size in {"PAGE_SIZE": 6, "OVERVIEW_SIZE": 2}.items():
        monkeypatch.setattr(pages, name, size)
    sample, rng, reader = generate(tmp_path, seed), Random(seed), Reader()
    stack.enter_context(sample.store)
    stack.enter_context(reader.session)
    site = serve(sample)
    views = [site.url + view for view in VIEWS]
    reached = sorted({target for view in views for target, _, _ in reader.links(view)})
    for kind in ("/fix/", "/releases/", "&release=", "&next="):
        views.append(rng.choice([target for target in reached if kind in target]))
    for view in views:
        reader.check(view)
        reader.check(reader.submit(view, rng))
    assert reader.counts > 40
