"""Between a live client's words and a transcript's: folders, variables and secrets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from replay._format.lookalikes import spelled_out_in
from replay._format.messages import Json, Message
from replay._format.placeholders import Placeholders, values_for_replay, working_folder
from replay._format.transcript import CLIENT
from replay._play.script import Script

if TYPE_CHECKING:
    from replay._format.secrets import Secrets


class Translator:
    def __init__(self, script: Script, root: str | None) -> None:
        transcript = script.transcript
        values = values_for_replay(transcript.header.get("variables", ()), script.rules.variables)
        self.placeholders = Placeholders(
            root or working_folder(), values, is_text=spelled_out_in(transcript)
        )
        self._secrets: Secrets | None = None
        if transcript.header.get("masked"):
            from replay._format import secrets  # whose patterns take a while to compile

            said = (e.body for e in transcript.entries if (e.sender, e.kind) == (CLIENT, "message"))
            self._secrets = secrets.Secrets(said)

    def hide(self, live: Message) -> Message:
        """A client's message as the recorder would have stored it."""
        message: Message = self.placeholders.hide_from_client(live)
        return self._secrets.mask(message, from_client=True) if self._secrets else message

    def reveal(self, value: Json) -> Json:
        """What the recorded server said, as it would say it to this client."""
        return self.placeholders.reveal(self._secrets.unmask(value) if self._secrets else value)
