"""The fixes that the product was made for, as the demo plays them."""

from datetime import UTC, datetime

from bot.cli.demo import played
from bot.report.board import load_board
from bot.report.notes import render_notes
from bot.store.store import Store
from bot.wording.templates import Wording


def test_the_demo_month(tmp_path):
    today = datetime(2025, 3, 12, 18, tzinfo=UTC)
    with played(tmp_path, today, lambda _: None) as (stage, config), Store(config) as store:
        board = load_board(store, config, today)

        def entries(title):
            return {e.backport.version: e for e in board.entries if title in e.backport.title}

        def of(title):
            return {version: entry.backport for version, entry in entries(title).items()}

        def said(number, repo="acme/runtime"):
            comments = stage.person("author", repo).get(f"issues/{number}/comments")
            return [c["body"] for c in comments if c["user"]["login"] == "servicing-bot"]

        def kinds(backport):
            return [blocker.kind for blocker in backport.blockers]

        # PDB generation: opened, checked, approved, reminded and listed under its release.
        pdb = of("PDB generation")
        assert (pdb["8.0"].state, pdb["8.0"].release.id) == ("ready", "patch-3")
        assert (kinds(pdb["9.0"]), pdb["9.0"].approval) == (["approval"], "withdrawn")
        late = of("truncated JSON")["8.0"]
        assert ("path-rule" in kinds(late), late.missed) == (True, ("patch-2",))
        assert "Friday 28 February 2025, 16:00 PST" in said(late.pr)[1]
        assert of("heap overflow")["9.0"].state == "conflict"

        # ETW guards: a sentence, one command, three lines, and the note carried along.
        etw = entries("ETW calls")
        assert [entry.backport.branch for entry in etw.values()] == [
            f"engine-{version}-lts" for version in ("2018.4", "2019.3", "2020.1")
        ]
        notes = render_notes(Wording(), [etw["2019.3"]], "2019.3", None)
        assert "Fix case 1230447: ConcurrentBag works with code stripping." in notes
        assert "back port" not in notes

        # A release blocker, on the one line that has its culprit, with its follow-up in view.
        (stop_gap,) = of("Launch eagerly").values()
        assert (stop_gap.branch, stop_gap.release_blocker) == ("d16-10", True)
        assert (stop_gap.follow_up.title, stop_gap.follow_up.state) == (
            "Make lazy launching safe",
            "open",
        )

        # A paired change, which waits for its other half.
        linker = of("Update the linker")["9.0"]
        assert (kinds(linker), linker.companions[0].repo) == (["companion"], "acme/sdk")
        assert "different release" in linker.warnings[0]

        # A security fix that one line lacks, which nothing on GitHub tells.
        (exposed,) = board.exposed
        assert (exposed.backport.version, of("CVE-")["9.0"].state) == ("8.0", "merged")
        assert "8.0" not in "".join(said(exposed.fix))

        # A hotfix, which leaves that one on staging.
        (urgent,) = of("crash at start-up").values()
        assert (urgent.tag, urgent.release.id, of("CVE-")["9.0"].tag) == ("v9.0.3", "hotfix", None)

        # Which build has the fix: the issue is told once, and its reporter confirms.
        folding = of("constant folding")
        assert [(b.tag, b.verified_by) for b in folding.values()] == [
            ("v8.0.2", "reporter"),
            ("v9.0.2", "reporter"),
        ]
        (told,) = said(1)
        assert "`v8.0.2`" in told
