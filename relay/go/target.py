"""A build configuration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    system: str
    architecture: str
    tags: frozenset[str] = frozenset()
    cgo: bool = True
    # The tags that go sets by itself, such as go1.24, amd64.v1 and race.
    implied: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return " ".join([f"{self.system}/{self.architecture}", *sorted(self.tags)])

    @property
    def variables(self) -> dict[str, str]:
        """The environment that selects its platform. Tags go in a flag."""
        cgo = "1" if self.cgo else "0"
        return {"GOOS": self.system, "GOARCH": self.architecture, "CGO_ENABLED": cgo}
