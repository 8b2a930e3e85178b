"""The comments step: a command writes a test from a doc comment, and the code must pass it."""

import hashlib
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from relay.base.children import Child, scratch
from relay.base.errors import ProjectError
from relay.base.model import Finding
from relay.base.schema import Json
from relay.discipline.documents import write_whole
from relay.discipline.output import count
from relay.discipline.project import Project
from relay.floor import testlog
from relay.floor.results import Step
from relay.floor.revision import cache
from relay.floor.toolbox import Toolbox
from relay.go import paths, tool
from relay.go.text import decode

_PROMPT = """\
Write a Go test of what this doc comment claims, and of nothing that it does not claim.
Answer with one whole file in package {package}, which imports only the standard library and holds
at least one function named Test....

{comment}
{signature}
"""
_FENCED = re.compile(r"(?ms)^```\w*[ \t]*\n(.*?)^```")
_TEST_FILE = "relay_comment_test.go"


@dataclass(frozen=True)
class Author:
    argv: tuple[str, ...]
    seconds: float  # for the command, and again for its test


def check(
    step: Step,
    project: Project,
    tools: Toolbox,
    author: Author,
    is_wanted: Callable[[str, Json], bool] = lambda *_: True,
) -> None:
    """`is_wanted` takes a file and one of its functions."""
    files = [file for m in tools.modules() for package in m.packages for file in package.files]
    functions = [
        (file, survey["package"], function)
        for file, survey in project.surveys(f for f in files if f[-8:] != "_test.go").items()
        for function in survey["functions"]
        if function["doc"].strip() and function["name"] not in ("init", "main", "_")
        if not survey["generated"] and is_wanted(file, function)
    ]
    for file, package, function in functions:
        comment = "\n".join(f"// {line}".rstrip() for line in function["doc"].splitlines())
        prompt = _PROMPT.format(package=package, comment=comment, signature=function["signature"])
        key = hashlib.sha256(ascii((author.argv, prompt, function["body"])).encode()).hexdigest()
        kept = cache() / "comments" / key
        test = decode(kept.read_bytes()) if kept.is_file() else _ask(author, prompt, tools)
        # It runs every time, since what the function calls may have changed.
        log = _run(test, paths.folder_of(file), tools, author.seconds)
        failed = [outcome for outcome in (*log.tests, *log.packages) if outcome.failed]
        if log.unbuilt or not (failed or any(t.action == "pass" for t in log.tests)):
            said = " ".join("".join(log.unbuilt.values()).split())[:300]
            fault = f"does not compile ({said})" if log.unbuilt else "ran no test"
            step.errors.append(
                f"{file}:{function['line']}: what was written for {function['name']} {fault}; "
                "run the floor again for another try"
            )
            kept.unlink(missing_ok=True)
            continue
        write_whole(kept, test)
        if failed:
            step.violations.append(
                Finding(
                    "comments",
                    file,
                    function["line"],
                    f"{function['name']} fails a test that was written from its doc comment",
                    "a reader who has only the comment expects what this test expects",
                    "correct the code or the comment; if the test is wrong, make the comment clear",
                    detail="\n".join([test.strip(), "", *failed[0].output.split("\n")[:10]]),
                )
            )
    step.notes.append(f"{count(len(functions), 'doc comment')} to test")


def _ask(author: Author, prompt: str, tools: Toolbox) -> str:
    what = f"the command of --comments, {author.argv[0]},"
    try:
        with Child(author.argv, env=tools.env) as child, tools.cancel.waking(child.kill):
            out, err = child.process.communicate(prompt.encode(), author.seconds)
    except OSError as error:
        raise ProjectError(f"{what} did not start: {error.strerror}; correct it") from None
    except subprocess.TimeoutExpired:
        limit = f"within {author.seconds:g} s; raise --comments-timeout"
        raise ProjectError(f"{what} did not answer {limit}") from None
    if status := child.process.returncode:
        said = " ".join(decode(err).split())[-400:] or "no message"
        raise ProjectError(f"{what} ended with status {status}: {said}; repair that")
    fenced = _FENCED.search(answer := decode(out))
    return fenced[1] if fenced else answer


def _run(test: str, folder: str, tools: Toolbox, seconds: float) -> testlog.Log:
    """Alone: the package's tests could clash with its names, or have a TestMain that stops it."""
    with scratch() as temporary:
        (temporary / _TEST_FILE).write_text(test, "utf-8", "surrogateescape")
        swaps: dict[Path, Path | None] = dict.fromkeys((tools.root / folder).glob("*_test.go"))
        swaps[tools.root / folder / _TEST_FILE] = temporary / _TEST_FILE
        overlay = tool.overlay_flag(temporary, swaps)
        args = ["test", "-json", "-vet=off", f"-timeout={seconds:g}s", overlay, "."]
        return testlog.parse(tools.run("go", args, folder).stdout)
