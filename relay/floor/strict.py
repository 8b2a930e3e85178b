"""The steps of --strict: dupl, revive and gosec through golangci-lint; deadcode; govulncheck."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relay.base.children import scratch
from relay.base.errors import ProjectError
from relay.base.repository import is_repository
from relay.base.schema import Json
from relay.floor.places import Places
from relay.floor.results import Step
from relay.floor.revision import cache, cache_for
from relay.floor.toolbox import GoModule, Toolbox, failure
from relay.go.output import Problem

LINTERS = ("dupl", "revive", "gosec")
CONFIGS = (".golangci.json", ".golangci.toml", ".golangci.yaml", ".golangci.yml")
DATABASE = "GO_AI_NATIVE_VULNDB"

# linter -> why, fix
_WORDS = {
    "dupl": ("a fault in one copy has to be found again in the other", "keep one, and share it"),
    "revive": ("a reader relies on doc comments and on Go's conventions", "do as the message says"),
    "gosec": ("gosec finds code that is often open to attack", "use the safe form of it"),
}
_DEFAULTS = """version: "2"
linters:
  settings:
    revive:
      rules: [{name: exported}, {name: package-comments}]
  exclusions:
    rules: [{path: '_test\\.go$', linters: [dupl, gosec]}]
"""
# A project's settings may write files, cut the list short, or keep only what a diff holds.
_OTHER_FORMATS = "text tab html checkstyle code-climate junit-xml teamcity sarif"
_FLAGS = """--fix=false --new=false --new-from-rev= --new-from-patch= --new-from-merge-base=
    --max-issues-per-linter=0 --max-same-issues=0 --uniq-by-line=false --issues-exit-code=0
    --show-stats=false --path-mode=abs --path-prefix= --allow-parallel-runners
    --output.json.path=stdout"""


def golangci(steps: Mapping[str, Step], tools: Toolbox) -> None:
    # Its cache would answer for one tree with the paths of another that has the same code.
    env = {**tools.env, "GOLANGCI_LINT_CACHE": str(cache_for(tools.root, "golangci-lint"))}
    flags = [*_FLAGS.split(), *(f"--output.{name}.path=" for name in _OTHER_FORMATS.split())]
    ran = set()
    with scratch() as folder:
        (defaults := folder / "golangci.yml").write_text(_DEFAULTS, encoding="utf-8")
        for module in _modules(tools, *steps.values()):
            on, config = list(steps), _config_of(tools.root / module.places.folder)
            if config:
                on = _left_on(steps, tools, module, config)
            if not on:
                continue
            ran |= set(on)
            args = ["run", f"--config={config or defaults}", f"--enable-only={','.join(on)}"]
            run = tools.run(
                "golangci-lint", [*args, *flags, *module.folders], module.places.folder, env
            )
            if run.returncode != 0:
                raise ProjectError(failure("golangci-lint", run))
            for issue in _documents(run.stdout, "golangci-lint")[0]["Issues"] or ():
                _add(steps, issue, module.places)
    for name in ran:
        steps[name].disabled = ""  # off in one module, but on in another


def _config_of(folder: Path) -> Path | None:
    for each in (folder, *folder.parents):
        for name in CONFIGS:
            if (each / name).is_file():
                return each / name
        if is_repository(each) or each == cache():  # the top, or past that of a copy
            break
    return None


def _left_on(
    steps: Mapping[str, Step], tools: Toolbox, module: GoModule, config: Path
) -> list[str]:
    """Those of our linters that the project's configuration does not disable by name."""
    args = ["linters", "--json", f"--config={config}", f"--enable={','.join(steps)}"]
    run = tools.run("golangci-lint", args, module.places.folder)
    if run.returncode != 0:
        raise ProjectError(failure("golangci-lint", run))
    enabled = {linter["name"] for linter in _documents(run.stdout, "golangci-lint")[0]["Enabled"]}
    for name, step in steps.items():
        if name not in enabled:
            step.disabled = f"{config.name} disables it"
        elif not step.notes:
            step.notes.append(f"with the settings and exclusions of {config.name}")
    return [name for name in steps if name in enabled]


def _add(steps: Mapping[str, Step], issue: Json, places: Places) -> None:
    linter, text, at = issue["FromLinter"], issue["Text"], issue["Pos"]
    if linter not in steps:
        said = " ".join(text.split())[:400]
        raise ProjectError(f"golangci-lint could not load the code: {said}; repair that")
    rule, text = (
        (f"{linter}/{m[1]}", m[2])
        if (m := re.match(r"(?s)([\w-]+): (.*)", text))
        else (linter, text)
    )
    # dupl names the other copy by a path from wherever the configuration is.
    text = re.sub(r"`(?:[^`]*[/\\])?([^`/\\]+\.go:)", r"`\1", text)
    problem = Problem(at["Filename"], at["Line"], at["Column"], text)
    steps[linter].violations.append(places.finding(rule, problem, *_WORDS[linter]))


def deadcode(step: Step, tools: Toolbox) -> None:
    """Other modules may call into a package that is neither main nor internal."""
    why = "no main function and no test can reach it, yet it has to be read and kept working"
    for module in _modules(tools, step):
        tags = [f"-tags={','.join(sorted(tools.home.tags))}"]  # it would override those of GOFLAGS
        run = tools.run(
            "deadcode", ["-test", "-json", *tags, *module.patterns], module.places.folder
        )
        if "no main packages" in run.stderr:
            step.notes.append(
                f"{module.places.folder} has no main package and no test to start from"
            )
        elif run.returncode != 0:
            raise ProjectError(failure("deadcode", run))
        for package in (_documents(run.stdout, "deadcode") or [()])[0] or ():
            if package["Name"] == "main" or "internal" in package["Path"].split("/"):
                for function in package["Funcs"]:
                    at, what = function["Position"], f"{function['Name']} is unreachable"
                    problem = Problem(at["File"], at["Line"], at["Col"], what)
                    found = module.places.finding("deadcode", problem, why, "delete it, or use it")
                    step.violations += [] if tools.config.excludes(found.file) else [found]


def govulncheck(step: Step, tools: Toolbox) -> None:
    flags = [f"-db={tools.env[DATABASE]}"] if tools.env.get(DATABASE) else []
    why = "the code calls a function with a known vulnerability"
    for module in _modules(tools, step):
        args = ["-format=json", *flags, *module.patterns]
        run = tools.run("govulncheck", args, module.places.folder)
        if run.returncode != 0:
            hint = f"{DATABASE} can name another database"
            raise ProjectError(f"{failure('govulncheck', run)} ({hint})")
        messages = _documents(run.stdout, "govulncheck")
        titles = {m["osv"]["id"]: m["osv"].get("summary", "") for m in messages if "osv" in m}
        for finding in (m["finding"] for m in messages if "finding" in m):
            callee, *_ = trace = finding["trace"]  # from the vulnerable function to our own
            if "function" in callee:
                name, at = finding["osv"], trace[-1].get("position", {})
                what = (
                    f"{name} is reached in {callee['package']}.{callee['function']}: {titles[name]}"
                )
                fixed, source = finding.get("fixed_version"), callee["module"]
                fix = f"upgrade {source} to {fixed}" if fixed else "stop calling it: it has no fix"
                problem = Problem(at.get("filename", "go.mod"), at.get("line", 1), 0, what)
                step.add([module.places.finding("govulncheck", problem, why, fix)])


def _modules(tools: Toolbox, *steps: Step) -> list[GoModule]:
    for step in () if (modules := tools.modules()) else steps:
        step.skipped = "no package is left to check"
    return modules


def _documents(text: str, tool: str) -> list[Any]:
    """The JSON values that a tool printed, one after another."""
    values, rest = [], text
    try:
        while rest := rest.lstrip():
            value, end = json.JSONDecoder().raw_decode(rest)
            values.append(value)
            rest = rest[end:]
        return values
    except ValueError:
        said = " ".join(text.split())[:200]
        raise ProjectError(
            f"{tool} printed no JSON: {said}; `relay doctor` names its version"
        ) from None
