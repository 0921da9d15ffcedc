"""Starts, continues or ends a `port`, and says where it stands."""

import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

from bot.base.errors import ServicingError
from bot.git.repository import Repository
from bot.port import publishing
from bot.port.porting import Porting, begin
from bot.port.project import Project
from bot.port.session import Options, Records, Session
from bot.port.terminal import Git
from bot.wording.templates import Wording

Action = Literal["start", "show", "continue", "skip", "abort"]

DONE, WAITING, FAILED, INTERRUPTED = 0, 1, 2, 130


class Port:
    def __init__(self, where: Path) -> None:
        with Repository(where) as repo:
            git_dir = repo.workshop.real_objects.parent
        self._git_dir, self._records, self._wording = git_dir, Records(git_dir), Wording()
        self._here = Path(Git(where)("rev-parse", "--show-toplevel", ok=(0, 128)) or git_dir)

    def run(
        self, action: Action, options: Options, fix: str, to: Sequence[str], together: Sequence[str]
    ) -> int:
        """Gives the exit status."""
        with self._records.locked():
            session = self._records.load()
            if not session and action != "start":
                raise ServicingError(
                    "no port is in progress. Start one like `servicing-bot port 1234 --to 8.0`"
                )
            if session and action == "start":
                self._say("busy", session=session)
                self._resume(session, "show", Options())
                return FAILED
            try:
                if not session:
                    options = replace(options, config=options.config or self._own_config())
                    with Project(self._here, options, self._say) as project:
                        self._records.save(session := begin(project, fix, to, together))
                        return self._work(project, session, action)
                return self._resume(session, action, options)
            except KeyboardInterrupt:
                self._say("interrupted", is_saved=bool(self._records.load()))
                return INTERRUPTED

    def _own_config(self) -> Path | None:
        """Never one that came with the clone, since it says where the token goes."""
        file = Path("servicing.toml").absolute()
        is_own = file.is_file() and not Git(file.parent)("ls-files", file.name, ok=(0, 128))
        return file if is_own else None

    def _resume(self, session: Session, action: Action, options: Options) -> int:
        given = {name: value for name, value in asdict(options).items() if value is not None}
        # To end it must always be possible, even if its remote or configuration has gone.
        options = Options() if action == "abort" else replace(session.options, **given)
        home = session.home if session.home.is_dir() else self._git_dir
        with Project(home, options, self._say) as project:
            session.options = session.options if action in ("show", "abort") else options
            return self._work(project, session, action)

    def _work(self, project: Project, session: Session, action: Action) -> int:
        porting, is_inside = Porting(project, self._records, session), self._here == session.desk
        if is_inside:
            os.chdir(project.git.where)
        if action == "continue":
            porting.take_resolution()
        elif action == "skip":
            porting.skip()
        if action not in ("show", "abort"):
            try:
                porting.go_on()
            except ServicingError as error:
                advice = "Mend that and run `servicing-bot port --continue`, or --skip or --abort"
                raise ServicingError(f"{error}\n{advice}") from None
        if action not in ("show", "abort") and not session.current:
            publishing.publish(project, self._records, session)
        has_failed = any(job.failure for job in session.jobs)
        is_over = action == "abort" or not (action == "show" or session.current or has_failed)
        if is_over:
            porting.clear_desk()
            self._records.end()
        print(
            self._wording.render(
                "port.txt",
                session=session,
                action=action,
                is_over=is_over,
                is_inside=is_inside,
                leftovers=[] if is_over else porting.leftovers(),
                has_token=bool(project.token),
                address=project.address,
                subject=lambda commit: project.repo.clues(commit).subject,
            )
        )
        return DONE if is_over else FAILED if has_failed else WAITING

    def _say(self, kind: str, **values: object) -> None:
        print(self._wording.render("port_step.txt", kind=kind, **values), file=sys.stderr)
