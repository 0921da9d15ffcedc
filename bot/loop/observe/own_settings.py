"""Reads the settings and templates that a repository keeps in `.github/` on its default branch."""

from dataclasses import replace

from jinja2 import Environment, TemplateSyntaxError

from bot.config.load import OWN_FILE, ConfigError, with_own
from bot.config.schema import Repo
from bot.git.mirror import Mirror
from bot.git.objects import Entry, shown
from bot.git.repository import Repository
from bot.store.memory import OwnSettings, RepoState

TEMPLATES = ".github/servicing"
MAX_BYTES = 100_000
MAX_TEMPLATES = 50
MAX_VERSIONS = 20  # searched for the last good one, when the database does not have it


def read_own(mirror: Mirror, repo: Repo, state: RepoState, tip: str) -> OwnSettings:
    """A broken version leaves the last good one in force, and says what is wrong."""
    if state.own.commit == tip:
        return state.own
    mirror.fetch([tip])
    try:
        return read_at(mirror, repo, tip)
    except ConfigError as error:
        problem = f"{error}. The last good settings stay in force"
    if state.own.commit:
        return replace(state.own, commit=tip, problem=problem)
    paths = ("--", ".github")
    for commit in mirror.rev_list("--first-parent", f"--max-count={MAX_VERSIONS}", tip, *paths):
        try:
            return replace(read_at(mirror, repo, commit), commit=tip, problem=problem)
        except ConfigError:
            continue
    return OwnSettings(tip, problem=problem)


def read_at(mirror: Repository, repo: Repo, commit: str) -> OwnSettings:
    shop, tree = mirror.workshop, mirror.tree_of(commit)
    home = shop.entry(tree, b".github")
    for name in map(shown, shop.tree(home.oid) if home and home.is_directory else ()):
        if name != name.lower() and f".github/{name.lower()}" in (OWN_FILE, TEMPLATES):
            raise ConfigError(f".github/{name}: rename it to {name.lower()}")
    file, folder = (shop.entry(tree, path.encode()) for path in (OWN_FILE, TEMPLATES))
    listed = shop.changes(shop.empty_tree, folder.oid) if folder and folder.is_directory else []
    if len(listed) > MAX_TEMPLATES:
        raise ConfigError(f"{TEMPLATES}/: more than {MAX_TEMPLATES} files")
    mirror.download([file, *(change.new for change in listed)])
    settings = _text(mirror, OWN_FILE, file)
    with_own(repo, settings)
    templates = {}
    for change in listed:
        name = shown(change.path)
        templates[name] = _text(mirror, f"{TEMPLATES}/{name}", change.new)
        try:
            Environment().parse(templates[name])  # evaluates nothing, unlike compiling
        except TemplateSyntaxError as error:
            raise ConfigError(f"{TEMPLATES}/{name}, line {error.lineno}: {error.message}") from None
        except RecursionError:
            raise ConfigError(f"{TEMPLATES}/{name}: nested too deeply") from None
    return OwnSettings(commit, settings, templates)


def _text(mirror: Repository, path: str, entry: Entry | None) -> str:
    if not entry:
        return ""
    found = mirror.workshop.look_up(entry.oid) if entry.is_file else None
    if not found or found[1] > MAX_BYTES:
        raise ConfigError(f"{path}: not a regular file of at most {MAX_BYTES:,} bytes")
    try:
        return mirror.workshop.read(entry.oid, "blob").decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
