"""The checks of `relay doctor`. Each runs what a query would, and a failure carries its recipe."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from go_extract import ExtractorError
from relay.agents.hosts import health
from relay.agents.hosts.table import HOSTS
from relay.agents.resident import control, place
from relay.agents.roots import in_go_project, is_too_wide
from relay.base.errors import ProjectError, RelayError, UnreadError
from relay.base.settings import Settings
from relay.discipline import check as rules
from relay.discipline.config import CONFIG_FILE, Config
from relay.discipline.project import Engine
from relay.floor import pins
from relay.floor.toolbox import Toolbox
from relay.go import tool
from relay.gopls.locate import RECIPE, find_gopls
from relay.oracle.core import Core

State = Literal["ok", "warn", "fail", "skip"]


@dataclass(frozen=True)
class Check:
    name: str
    state: State
    detail: str


def examine(root: Path, env: Mapping[str, str]) -> Iterator[Check]:
    try:
        settings = Settings.read(env)
    except RelayError as error:
        yield Check("settings", "fail", error.detail)
        return
    go = _go(root, env, settings)
    yield go
    yield from _gopls(root, env, settings, has_go=go.state == "ok")
    with Engine(root, env) as engine:
        yield from _discipline(engine, has_go=go.state == "ok")
        yield _floor(Toolbox(root, engine.reader, Config()))
    yield _resident(root, env)
    yield from _hosts(root, env)


def _go(root: Path, env: Mapping[str, str], settings: Settings) -> Check:
    try:
        path = tool.require_go(env)
        done = tool.run_go(["env", "GOVERSION"], root, env, settings.budget("ready"))
        version = done.stdout.strip()
        if done.returncode or not version:
            said = done.stderr.strip()[-400:] or f"status {done.returncode}"
            return Check(
                "go", "fail", f"`go env` fails ({said}); repair that, or {tool.INSTALL_GO}"
            )
        tool.check_version(version)
    except RelayError as error:
        return Check("go", "fail", error.detail)
    return Check("go", "ok", f"{version} at {path}")


def _gopls(
    root: Path, env: Mapping[str, str], settings: Settings, *, has_go: bool
) -> Iterator[Check]:
    """gopls, its channel and the workspace, which one start of a session tells together."""
    path = None
    try:
        path = find_gopls(env)
        if is_too_wide(str(root)) and not in_go_project(root):
            raise RelayError(
                "workspace-unloadable", f"{root} is no Go project; run this in one, or give --root"
            )
        with Core(root, env) as oracle:
            hello = oracle.start()
    except (RelayError, OSError) as failure:
        error = failure if isinstance(failure, RelayError) else _not_runnable(failure)
        if isinstance(error, UnreadError):
            yield Check("gopls", "ok", f"at {path}")
            yield Check("channel", "skip", "it needs the extractor")
            yield Check("workspace", "skip", "it needs the extractor")
        elif error.kind in ("gopls-missing", "oracle-crashed"):
            again = "" if RECIPE in error.detail else f" To install it again: {RECIPE}"
            yield Check("gopls", "fail", error.detail + again)
            yield Check("channel", "skip", "it needs gopls")
            yield Check("workspace", "skip", "it needs gopls")
        else:
            yield Check("gopls", "ok" if path else "skip", f"at {path}" if path else "it needs go")
            yield Check("channel", "skip", "it needs a workspace that loads")
            state: State = "fail" if has_go else "skip"
            yield Check("workspace", state, error.detail if has_go else "it needs go")
        return
    yield Check("gopls", "ok", f"{hello.gopls_version} at {path}")
    if hello.pull_diagnostics:
        yield Check("channel", "ok", "pull")
    else:
        fix = "unset GO_AI_NATIVE_CHANNEL" if settings.push_only else f"run: {RECIPE}"
        yield Check("channel", "warn", f"push, which is as right as pull but slower; {fix}")
    yield Check("workspace", "ok", f"gopls loads {root}")


def _not_runnable(error: OSError) -> RelayError:
    return RelayError("workspace-unloadable", f"{error}; {tool.INSTALL_GO}")


def _discipline(engine: Engine, *, has_go: bool) -> Iterator[Check]:
    extractor = _extractor(engine) if has_go else Check("extractor", "skip", "it needs go")
    yield extractor
    if not (engine.root / CONFIG_FILE).exists():
        hint = f"no {CONFIG_FILE}, so only the compiler's checks apply; `relay init` writes one"
        yield Check("policy", "ok", hint)
    elif has_go:
        yield _policy(engine, has_extractor=extractor.state == "ok")
    else:
        yield Check("policy", "skip", "it needs go")


def _extractor(engine: Engine) -> Check:
    try:
        engine.reader.source("sample.go", "package sample\n")
    except ExtractorError as error:
        return Check("extractor", "fail", str(error))
    except RelayError as error:
        return Check("extractor", "fail", error.detail)
    return Check("extractor", "ok", "it answers")


def _policy(engine: Engine, *, has_extractor: bool) -> Check:
    try:
        project = engine.project()
        if not has_extractor:
            return Check("policy", "skip", f"{CONFIG_FILE} is read; its rules need the extractor")
        report = rules.check(project)
    except (ProjectError, ExtractorError) as error:
        return Check("policy", "fail", str(error))
    if report.errors:
        return Check("policy", "fail", "\n".join(report.errors[:5]))
    if report.new:
        return Check(
            "policy",
            "warn",
            f"findings outside the baseline fail every validate of their files: {len(report.new)}; "
            "`relay check` lists them, and `relay freeze` accepts them",
        )
    return Check("policy", "ok", f"{CONFIG_FILE} applies, with no new finding")


def _floor(tools: Toolbox) -> Check:
    """No query needs these tools, so their absence is no fault."""
    missing = []
    for name, _, _ in pins.TOOLS:
        try:
            tools.find(name)
        except (ProjectError, RelayError):
            missing.append(name)
    if not missing:
        return Check("floor", "ok", "its tools are installed")
    user = "`relay floor` lacks" if {*missing} & {*pins.ALWAYS} else "only its options need"
    lack = f"{user} {', '.join(missing)}"
    return Check("floor", "skip", f"{lack}; run: {pins.recipe(missing)}")


def _resident(root: Path, env: Mapping[str, str]) -> Check:
    if reason := place.why_unwanted(env):
        return Check("resident", "ok", f"not used, since {reason}")
    try:
        folder = place.folder(env, create=True)
        found = control.running(root, env)
    except (OSError, RelayError) as error:
        cause = error.detail if isinstance(error, RelayError) else error
        return Check("resident", "warn", f"each call starts its own gopls: {cause}")
    state = f"running, pid {found[0]['pid']}" if found else "starts with the first query"
    return Check("resident", "ok", f"{state}; sockets are in {folder}")


def _hosts(root: Path, env: Mapping[str, str]) -> list[Check]:
    hint = f"none is set up in this folder; run: relay setup {'|'.join(HOSTS)} --write"
    return [Check("host", *each) for each in health.remarks(root, env)] or [
        Check("host", "ok", hint)
    ]
