"""Many stories begin alike. Each beginning is played once, and other tests get a copy of it."""

import shutil
from copy import deepcopy
from functools import wraps

import pytest

_played = {}


class Copy:
    """A world with one repository as it stands: GitHub, the bot's files and the clock."""

    def __init__(self, world, result):
        assert len(world.box._hub.repos) == 1
        self._parts = _parts(world)
        git = self._parts[-1]
        state = vars(world.box._hub), _log(world), world.box._gateway.faults, git.refs, git.peeled
        own = {name: getattr(world, name) for name in ("environ", "me", "topics")}
        self._state = _copied((*state, own, world.clock.now, result), self._parts, self._parts)
        self._git = _read(git.path)
        self._files = _read(world.dir, leaving=("github", "clones"))

    def restore(self, world):
        gateway, parts = world.box._gateway, _parts(world)
        git, state = parts[-1], _copied(self._state, self._parts, parts)
        hub, gateway.requests, gateway.faults, git.refs, git.peeled, *rest = state
        own, world.clock.now, result = rest
        vars(world.box._hub).update(hub)
        vars(world).update(own)
        shutil.rmtree(world.config.data_dir, ignore_errors=True)
        _write(world.dir, self._files)
        shutil.rmtree(git.path)
        _write(git.path, self._git)
        return result


def play_once(world, story, *details):
    # Comments and the bot's database hold the address. The rest tells how far the world has come.
    key = story, details, world.url, world.config_file.read_text(), world.clock(), len(_log(world))
    if key in _played:
        return _played[key].restore(world)
    result = story(world, *details)
    _played[key] = Copy(world, result)
    return result


def opening(story):
    """Makes `story(world)` a fixture. It must end alike each time, and patch nothing."""

    @wraps(story)
    def begun(world):
        return play_once(world, story)

    return pytest.fixture(begun)


def _log(world):
    return world.box._gateway.requests


def _parts(world):
    """What a world keeps as its own, rather than copying."""
    return world.clock, world.box._hub, world.box.git_of(world.repo)


def _copied(state, old_parts, new_parts):
    return deepcopy(state, {id(old): new for old, new in zip(old_parts, new_parts, strict=True)})


def _read(directory, leaving=()):
    tops = [top for top in directory.iterdir() if top.name not in leaving]
    paths = sorted([*tops, *(path for top in tops for path in top.rglob("*"))])
    return {path.relative_to(directory): path.is_file() and path.read_bytes() for path in paths}


def _write(directory, files):
    directory.mkdir(exist_ok=True)
    for name, content in files.items():
        if content is False:
            (directory / name).mkdir(exist_ok=True)
        else:
            (directory / name).write_bytes(content)
