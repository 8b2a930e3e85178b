"""The entry point of `replay`."""

import gc
import sys


def main() -> None:
    match [word for word in sys.argv[1:] if word != "--stdio"]:
        case ["serve", transcript] if transcript[:1] != "-":
            _serve(transcript, None)
        case ["serve", transcript, "--root", root] if transcript[:1] != "-":
            _serve(transcript, root)
        case _:
            from replay._cli import main

            main()


def _serve(transcript: str, root: str | None) -> None:
    """A plain `serve` needs no option parser, which takes longer to load than a session to play."""
    gc.disable()  # nearly all that a replay makes lives until it ends
    from replay._format.errors import ReplayError
    from replay._format.rules import Rules
    from replay._format.streams import OUT_OF_MEMORY, leave, say
    from replay._play.serve import Server

    try:
        leave(Server(transcript, root=root, rules=Rules()).run())
    except (ReplayError, MemoryError) as error:
        from replay._play.textdiff import printable

        say(printable(str(error)) or OUT_OF_MEMORY)
        leave(2)


if __name__ == "__main__":
    main()
