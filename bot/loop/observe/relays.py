"""Brings a command from the PR or issue where it was given, its host, to the PRs that it names."""

from bot.base.errors import ServicingError
from bot.loop.observe.approvals import rights_of
from bot.loop.observe.commits import best_guess
from bot.loop.observe.lookup import by_commit, by_number, closers
from bot.loop.observe.scan import HISTORY
from bot.loop.observe.sources import Sources
from bot.model import markers
from bot.model.case import Aims, Relayed, Thread
from bot.rules.commands import Aim, Verb
from bot.rules.orders import Order, orders_on
from bot.rules.reading import MAX_HOURLY
from bot.rules.scene import Scene

MAX_HOSTS = 20  # that one ledger is believed about, since writers can edit it


def send(sources: Sources, scene: Scene, number: int) -> set[int]:
    """Notes what the commands on a PR or an issue name. Gives the PRs that have yet to hear."""
    host = sources.tracked[number]
    host.said |= markers.notices_of(host.pull, scene.me)
    ledger = host.ledger or markers.ledger_of(host.pull, scene.me)
    aims: Aims = {}
    woken: set[int] = set()
    for order in orders_on(scene, Thread(host.pull, ledger, host.said, host.rights)):
        aim = order.command.aim
        if not aim and host.pull.is_issue and order.command.verb is Verb.VERIFIED:
            aim = Aim(number)  # only to learn whether a fix hears it
        if not aim:
            continue
        meant = host.aims.get(order.event.id, {}).get(order.key)
        is_told = order.told_key in host.said or not order.command.aim
        if meant is None and is_told and order.at < scene.now - HISTORY:
            meant = (aim.number,) if aim.number else ()  # it sleeps, unless its ledger leads here
        elif meant is None or not is_told:
            meant = _meant(sources, scene, order, aim) if meant is None else meant
            for pull in sources.pulls(meant if order.command.aim else ()):
                target = sources.tracked[pull.number]
                target.hosts.add(number)
                target.attention = "always"
                woken.add(pull.number)
        aims.setdefault(order.event.id, {})[order.key] = meant
    host.aims = aims
    return woken


def heard(
    sources: Sources, scene: Scene, number: int, ledger: markers.Ledger
) -> tuple[Relayed, ...]:
    """The commands that name a PR. Its ledger knows of hosts that a rebuild does not reach."""
    tracked, state = sources.tracked[number], sources.state
    hosts = sorted(tracked.hosts.union(ledger.hosts[-MAX_HOSTS:]))
    sources.recall(hosts)
    found = []
    for place in hosts:
        if not (place in state.issues or sources.pulls([place])):
            state.issues.add(place)
            sources.reread([place])
        if reason := state.unreadable.get(place):  # it may hold a rejection, or a deferral
            raise ServicingError(f"#{place}: {reason}")
        if not (host := sources.tracked.get(place)):
            continue
        if not host.aims:
            send(sources, scene, place)
        for event in host.pull.timeline:
            naming = (key for key, meant in host.aims.get(event.id, {}).items() if number in meant)
            if keys := frozenset(key for key in naming if f"answered:{key}" not in host.said):
                found.append(Relayed(place, host.pull.is_issue, event, keys))
    tracked.hosts = {relayed.host for relayed in found}
    return tuple(found)


def hosts_of(sources: Sources, carriers: set[int]) -> set[int]:
    """They are polled with the open carriers, since no list shows that a comment was deleted."""
    numbers = carriers.union(*(sources.tracked[number].sources for number in carriers))
    sources.recall(numbers)
    return {host for n in numbers & sources.tracked.keys() for host in sources.tracked[n].hosts}


def _meant(sources: Sources, scene: Scene, order: Order, aim: Aim) -> tuple[int, ...]:
    too_often = order.pace > MAX_HOURLY and not rights_of(sources, scene, order.by).writer
    if aim.repo or too_often:
        return ()
    verb = order.command.verb
    if aim.number and verb is Verb.STATUS:
        return tuple(sorted(by_number(sources, scene, aim.number)))
    if aim.number:
        is_named = order.command.aim is not None
        pulls = sources.pulls([aim.number]) if is_named else closers(sources, scene, aim.number)
        return tuple(pull.number for pull in pulls)
    # One commit of a longer PR is not that fix.
    return tuple(
        pull.number
        for pull in by_commit(sources, scene, aim.commit)[:1]
        if verb is Verb.STATUS
        or pull.commit_count == 1
        or all(commit.startswith(aim.commit) for commit in best_guess(sources, scene, pull))
    )
