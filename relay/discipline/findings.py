"""A finding as JSON, for `validate`, `check` and the floor."""

from relay.base.model import Finding
from relay.base.schema import Json


def finding_json(finding: Finding) -> Json:
    always = ("rule", "message", "file", "line", "baselined", "status", "problem", "why", "fix")
    given = [name for name in ("column", "detail", "reason") if getattr(finding, name)]
    fields = {name: getattr(finding, name) for name in (*always, *given)}
    return fields | {"id": "|".join(finding.key[:4]).rstrip("|")}
