"""Rulesets. A rule that the sandbox would not enforce is refused."""

import re
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from bot.sandbox import rules
from bot.sandbox.messages import Json, Refusal, Response, found, reply
from bot.sandbox.model import Ruleset
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.routing import PAGING, REPO, route
from bot.sandbox.rest.shapes import ids

Size = Annotated[int, Field(ge=0, le=100)]
Target = Annotated[str, Field(pattern="^(~ALL$|~DEFAULT_BRANCH$|refs/heads/.)")]


class Closed(BaseModel, extra="forbid", strict=True):
    pass


class Check(Closed):
    context: str
    integration_id: int | None = None


class Checks(Closed):
    required_status_checks: list[Check]
    strict_required_status_checks_policy: bool
    do_not_enforce_on_create: bool = False


class Reviews(Closed):
    required_approving_review_count: int = Field(ge=0, le=10)
    dismiss_stale_reviews_on_push: bool
    require_last_push_approval: bool
    # There are no code owners and no threads, so these two are always met.
    require_code_owner_review: bool
    required_review_thread_resolution: bool
    allowed_merge_methods: list[Literal["merge", "squash", "rebase"]] = Field(
        default=["merge", "squash", "rebase"], min_length=1
    )


class Queue(Closed):
    merge_method: Literal["MERGE", "SQUASH", "REBASE"]
    grouping_strategy: Literal["ALLGREEN", "HEADGREEN"]
    check_response_timeout_minutes: int = Field(ge=1, le=360)
    max_entries_to_build: Size
    max_entries_to_merge: Size
    min_entries_to_merge: Size
    min_entries_to_merge_wait_minutes: int = Field(ge=0, le=360)


class Pattern(Closed):
    operator: Literal["starts_with", "ends_with", "contains", "regex"]
    pattern: str
    negate: bool = False
    name: str = ""

    @model_validator(mode="after")
    def compiles(self) -> Self:
        try:
            re.compile(self.pattern if self.operator == "regex" else "")
        except re.error as error:
            raise ValueError(error.msg) from None
        return self


class Deployments(Closed):
    required_deployment_environments: list[str]


class Update(Closed):
    update_allows_fetch_and_merge: bool = False


PARAMETERS: dict[str, type[Closed]] = {
    "required_status_checks": Checks,
    "pull_request": Reviews,
    "merge_queue": Queue,
    "branch_name_pattern": Pattern,
    "commit_message_pattern": Pattern,
    "required_deployments": Deployments,
    "update": Update,
    **dict.fromkeys(("creation", "deletion", "non_fast_forward"), Closed),
    **dict.fromkeys(("required_signatures", "required_linear_history"), Closed),
}


class Rule(Closed):
    type: str
    parameters: Json = {}

    @model_validator(mode="after")
    def complete(self) -> Self:
        if self.type not in PARAMETERS:
            raise ValueError(f"Invalid rule '{self.type}'")
        self.parameters = PARAMETERS[self.type](**self.parameters).model_dump(exclude_none=True)
        return self


class Actor(Closed):
    actor_type: Literal["Integration", "OrganizationAdmin", "RepositoryRole", "User"]
    actor_id: int | None = None
    bypass_mode: Literal["always", "pull_request", "exempt"] = "always"


class Names(Closed):
    include: list[Target] = []
    exclude: list[Target] = []


class Conditions(Closed):
    ref_name: Names = Names()


@route("POST", REPO + "/rulesets", "admin")
def create_ruleset(
    call: Call,
    name: str,
    enforcement: Literal["active", "evaluate", "disabled"],
    target: Literal["branch"] = "branch",
    bypass_actors: tuple[Actor, ...] = (),
    conditions: Conditions | None = None,
    rules: tuple[Rule, ...] = (),
) -> Response:
    if any(other.name == name for other in call.repo.rulesets.values()):
        raise Refusal(422, "Validation Failed", ["Name must be unique"])
    names = (conditions or Conditions()).ref_name
    ruleset = Ruleset(
        id=call.hub.new_id("ruleset"),
        name=name,
        enforcement=enforcement,
        include=names.include,
        exclude=names.exclude,
        bypass_actors=[actor.model_dump() for actor in bypass_actors],
        rules=[rule.model_dump(exclude_defaults=True) for rule in rules],
    )
    call.repo.rulesets[ruleset.id] = ruleset
    data = {
        **ids("RRS", ruleset.id),
        "name": name,
        "target": target,
        "source_type": "Repository",
        "source": call.repo.full_name,
        "enforcement": enforcement,
        "bypass_actors": ruleset.bypass_actors,
        "conditions": {"ref_name": names.model_dump()},
        "rules": ruleset.rules,
    }
    return reply(data, 201)


@route("DELETE", REPO + "/rulesets/{ruleset_id}", "admin")
def delete_ruleset(call: Call, ruleset_id: int) -> None:
    found(call.repo.rulesets.pop(ruleset_id, None))


@route("GET", REPO + "/rules/branches/{branch}", paging=PAGING)
def list_rules(call: Call, branch: str) -> list[Json]:
    """Without classic protection, and whether or not the caller may bypass them."""
    listed = [
        {
            "type": rule.type,
            **({"parameters": rule.parameters} if rule.parameters else {}),
            "ruleset_source_type": "Repository",
            "ruleset_source": call.repo.full_name,
            "ruleset_id": rule.ruleset.id,
        }
        for rule in rules.on(call.repo, branch)
        if rule.ruleset
    ]
    return call.page(listed, dict)
