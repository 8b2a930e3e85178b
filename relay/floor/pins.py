"""The floor's tools, in the versions that it is tested with."""

from collections.abc import Iterable

# program, version, the Go package that builds it
TOOLS = (
    ("staticcheck", "v0.8.2", "honnef.co/go/tools/cmd/staticcheck"),
    ("exhaustive", "v0.17.1", "github.com/nishanths/exhaustive/cmd/exhaustive"),
    ("gremlins", "v0.6.0", "github.com/go-gremlins/gremlins/cmd/gremlins"),
    ("golangci-lint", "v2.15.0", "github.com/golangci/golangci-lint/v2/cmd/golangci-lint"),
    ("deadcode", "v0.54.0", "golang.org/x/tools/cmd/deadcode"),
    ("govulncheck", "v1.11.0", "golang.org/x/vuln/cmd/govulncheck"),
)
# The others are for --strict and --mutation.
ALWAYS = ("staticcheck", "exhaustive")


def recipe(programs: Iterable[str]) -> str:
    """One command that installs these; empty if none is ours. `go install` takes one module."""
    wanted = set(programs)
    return " && ".join(f"go install {path}@{v}" for name, v, path in TOOLS if name in wanted)
