"""What a finding says, for `validate`, `check` and the floor."""

from relay.base.model import Finding
from relay.base.schema import Json

# The anchor of a discipline:// URI, and what the requirement is for.
_PURPOSES = (
    ("#cells", "A cell that takes everything through New can be read, tested and replaced alone."),
    ("#registry", "With one place that chooses cells, replacing a cell changes one package."),
    (
        "#conformance-is-made-loud",
        "Interfaces are implicit, so a cell that leaves its seam breaks only where it is used.",
    ),
    ("#errors", "A failure must reach a caller, and say in a stable form what was broken."),
    ("#replacement", "A skipped test cannot tell when its fault is fixed."),
    ("#bans", "An exception without a reason cannot be reviewed."),
    ("#rules", "A suppressed report without a reason cannot be reviewed."),
    ("#surface-form", "A reader, above all a model, attends least to the middle of a long text."),
    ("naming#ops", "A name that can be computed need not be searched for."),
    ("matrices#ops", "A table names the case that failed, and grows only by a new row."),
)


def why(finding: Finding) -> str:
    """In words. A rule of the discipline holds only the URI of its requirement."""
    return next((text for end, text in _PURPOSES if _req(finding).endswith(end)), finding.why)


def finding_json(finding: Finding) -> Json:
    always = ("rule", "message", "file", "line", "baselined", "status", "problem", "why", "fix")
    given = [name for name in ("column", "detail", "reason") if getattr(finding, name)]
    fields = {name: getattr(finding, name) for name in (*always, *given)}
    if req := _req(finding):
        fields |= {"why": why(finding), "req": req}
    return fields | {"id": "|".join(finding.key[:4]).rstrip("|")}


def _req(finding: Finding) -> str:
    return finding.why if finding.why.startswith("discipline://") else ""
