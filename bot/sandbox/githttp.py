"""Git's smart HTTP protocol. Git does the transfers; this decides who may do what."""

import gzip
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager

from bot.sandbox import auth, forks, lifecycle, protection, rules, workflows
from bot.sandbox.gitstore import ZERO, GitStore, git, text
from bot.sandbox.messages import Refusal, Request, Response
from bot.sandbox.model import Hub, Repo, User

ENDPOINT = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
FLUSH = b"0000"
VERSION_2 = ("version 2", "ls-refs=unborn", "fetch=shallow filter", "object-format=sha1")


def answer(hub: Hub, lock: AbstractContextManager[object], request: Request) -> Response:
    match = ENDPOINT.fullmatch(request.path)
    assert match
    name, endpoint = match.groups()
    advertising = endpoint == "info/refs"
    service = request.query.get("service", "") if advertising else endpoint
    try:
        with lock:
            user = auth.identify(hub, request)
            repo = admit(hub.repo(name, user), user, service)
    except Refusal as refusal:
        return refuse(refusal)

    body = request.body
    if request.headers.get("content-encoding") == "gzip":
        body = gzip.decompress(body)
    protocol = request.headers.get("git-protocol", "")
    # Every pass lists the refs, which are in memory, so that much is answered without git.
    reading_v2 = service == "git-upload-pack" and "version=2" in protocol
    if advertising and reading_v2:
        output = section(VERSION_2)
    elif advertising:
        listing = transfer(repo, service, protocol, b"", "--advertise-refs")
        output = section([f"# service={service}"]) + listing
    elif reading_v2 and body.startswith(b"command=ls-refs", 4):
        with lock:
            output = section(list_refs(repo.git, read_section(body)[0]))
    elif service == "git-upload-pack":
        output = transfer(repo, service, protocol, body)
    else:
        assert user
        with lock:
            output = receive(repo, user, body)
    kind = "advertisement" if advertising else "result"
    return Response(200, output, {"Content-Type": f"application/x-{service}-{kind}"})


def refuse(refusal: Refusal) -> Response:
    """Git shows a plain-text error to its user, and asks for a password after a challenge."""
    headers = {"Content-Type": "text/plain; charset=utf-8"}
    if refusal.status == 401:
        headers["WWW-Authenticate"] = 'Basic realm="GitHub"'
    return Response(refusal.status, f"{refusal.message}\n".encode(), headers)


def admit(repo: Repo | None, user: User | None, service: str) -> Repo:
    if service not in ("git-upload-pack", "git-receive-pack"):
        raise Refusal(403, "Only git's smart protocol is served.")
    if repo and service == "git-upload-pack":
        return repo
    if user is None:
        raise Refusal(401, "Authentication is required.")
    if repo is None:
        raise Refusal(404, "Repository not found.")
    if not (repo.grants(user, "write") or forks.lent_refs(repo, user)):
        raise Refusal(403, f"Permission to {repo.full_name}.git denied to {user.login}.")
    if repo.archived:
        raise Refusal(403, "This repository was archived so it is read-only.")
    return repo


def transfer(repo: Repo, service: str, protocol: str, body: bytes, *options: str) -> bytes:
    # Git reports its own failures to the client inside the output.
    command = (service.removeprefix("git-"), "--stateless-rpc", *options, str(repo.git.path))
    return git(*command, stdin=body, env={"GIT_PROTOCOL": protocol}, ok=(0, 1, 128)).stdout


def packet(data: bytes) -> bytes:
    return b"%04x%s" % (len(data) + 4, data)


def section(lines: Iterable[str]) -> bytes:
    return b"".join(packet(f"{line}\n".encode()) for line in lines) + FLUSH


def read_section(body: bytes) -> tuple[list[str], bytes]:
    """The lines up to the first flush, and what follows it."""
    lines, offset = [], 0
    while size := int(body[offset : offset + 4], 16):
        lines.append(text(body[offset + 4 : offset + size]).removesuffix("\n"))
        offset += max(size, 4)  # a delimiter gives its size as 1
    return lines, body[offset + 4 :]


def list_refs(store: GitStore, asked: list[str]) -> Iterator[str]:
    prefixes = tuple(line.split(" ", 1)[1] for line in asked if line.startswith("ref-prefix "))
    head = f"refs/heads/{store.default_branch}"
    for ref, sha in [("HEAD", store.refs.get(head, "unborn")), *sorted(store.refs.items())]:
        if ref.startswith(prefixes or "") and (sha != "unborn" or "unborn" in asked):
            target = f" symref-target:{head}" if ref == "HEAD" and "symrefs" in asked else ""
            peeled = store.peeled.get(sha) if "peel" in asked else None
            yield f"{sha} {ref}{target}" + (f" peeled:{peeled}" if peeled else "")


def receive(repo: Repo, user: User, body: bytes) -> bytes:
    lines, pack = read_section(body)
    notes, rejection = vet(repo, user, lines, pack)
    has_bands = any("side-band" in line for line in lines)
    said = packet(b"\2" + notes.encode()) if notes and has_bands else b""
    if rejection:
        return said + packet(b"\1" + rejection) + FLUSH if has_bands else rejection
    repo.hub.rendered.clear()
    before = repo.git.refs
    output = transfer(repo, "git-receive-pack", "", body)
    repo.git.read_refs()
    after = dict(repo.git.refs)
    for ref in before | after:
        old, new = before.get(ref, ZERO), after.get(ref, ZERO)
        if old != new:
            lifecycle.ref_moved(repo, user, ref, old, new)
    return said + output


def vet(repo: Repo, user: User, lines: list[str], pack: bytes) -> tuple[str, bytes | None]:
    """What to tell the pusher, and the report that rejects every ref if one breaks a rule."""
    commands = [
        match.groups()
        for line in lines
        if (match := re.match(r"([0-9a-f]{40}) ([0-9a-f]{40}) (refs/[^\0\s]+)", line))
    ]
    is_writer = repo.grants(user, "write")
    is_ruled = any(
        ref.startswith(protection.QUEUE_REFS) or rules.on(repo, ref.removeprefix("refs/heads/"))
        for *_, ref in commands
    )
    if is_writer and not is_ruled and not workflows.is_guarded(user):
        return "", None
    if pack:
        repo.git.run("unpack-objects", "-q", stdin=pack)

    notes, reasons = "", {}
    for old, new, ref in commands:
        violations = protection.of_push(repo, ref, old, new)
        binding = protection.binding(violations, repo, ref, user)
        is_allowed = is_writer or (new != ZERO and ref in forks.lent_refs(repo, user))
        if not is_allowed or ref.startswith(protection.QUEUE_REFS):
            reasons[ref] = "permission denied"
        elif any(rule.ruleset for rule, _ in binding):
            notes += note(f"error: GH013: Repository rule violations found for {ref}.", binding)
            reasons[ref] = "push declined due to repository rule violations"
        elif binding:
            notes += note(f"error: GH006: Protected branch update failed for {ref}.", binding)
            reasons[ref] = "protected branch hook declined"
        elif obstacle := workflows.obstacle(repo, user, ref, new):
            reasons[ref] = obstacle
        elif violations:
            notes += note(f"Bypassed rule violations for {ref}:", violations)
    report = section(["unpack ok", *(f"ng {r} {reasons.get(r, 'failed')}" for *_, r in commands)])
    return notes, report if reasons else None


def note(heading: str, violations: list[protection.Violation]) -> str:
    return f"{heading}\n\n" + "".join(f"- {reason}\n\n" for _, reason in violations)
