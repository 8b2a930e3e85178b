"""What is known about one server: which parts of its output are noise, and when it is settled."""

from collections.abc import Mapping

from ._transcript import Entry
from ._types import Json, Message


class Profile:
    """The profile of a server about which nothing is known."""

    name = ""
    #: Whether the last diagnostics published for a text are final, with no barrier to say so.
    publishes_once = True

    def variables(self) -> Mapping[str, str]:
        """Folders of this machine that the server names, by placeholder."""
        return {}

    def scrub(self, method: str, message: Message) -> Message | None:
        """A server's message as it is stored, or None to leave it out."""
        return message

    def settle(self, entries: list[Entry]) -> list[Entry]:
        """Put entries whose order is chance into a fixed one."""
        return entries

    def version(self, server_info: Json) -> Json:
        return server_info.get("version")

    def is_barrier(self, request: Message) -> bool:
        """Whether the server publishes all diagnostics before it answers this request."""
        return False

    def is_untimely(self, diagnostic: Json) -> bool:
        """Whether the server publishes this diagnostic when it likes, barrier or none."""
        return False


def profile_named(name: Json) -> Profile:
    if name == "gopls":
        from ._gopls import GoplsProfile

        return GoplsProfile()
    return Profile()
