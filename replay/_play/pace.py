"""`--pace`: how much of the server's recorded time a replay takes."""

from replay._format.errors import ReplayError

_A_DAY = 86_400


class Pace:
    def __init__(self, scale: float = 0, longest: float = _A_DAY) -> None:
        self.scale = scale
        self.longest = longest  # seconds

    @classmethod
    def parse(cls, text: str | None) -> "Pace":
        """From a factor such as `0.5`, or a cap such as `20ms`."""
        try:
            number = float((text or "0").removesuffix("ms"))
        except ValueError:
            number = -1
        if not 0 <= number <= _A_DAY:
            raise ReplayError(f"bad pace {text!r}; give a factor such as 1, or a cap such as 20ms")
        return cls(1, number / 1000) if text and text.endswith("ms") else cls(number)

    def wait(self, gap: float) -> float:
        return min(gap * self.scale, self.longest)
