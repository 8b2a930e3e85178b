"""The `replay` command."""

import sys


def main() -> None:
    if not _serve_directly(sys.argv[1:]):
        from ._cli import cli

        cli(prog_name="replay")


def _serve_directly(arguments: list[str]) -> bool:
    """Run `serve T [--root DIR]` without the option parser, which loads slower than it serves."""
    match arguments:
        case ["serve", transcript]:
            root = None
        case ["serve", transcript, "--root", root] | ["serve", "--root", root, transcript]:
            pass
        case _:
            return False
    if transcript.startswith("-"):
        return False
    from ._errors import ReplayError
    from ._rules import Rules
    from ._serve import serve
    from ._stdio import leave, say

    try:
        leave(serve(transcript, root=root, rules=Rules()))
    except ReplayError as error:
        say(str(error))
        leave(2)
    return True


if __name__ == "__main__":
    main()
