"""--version, --help and shell completion."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from relay.cli.main import cli

VERBS = cli.list_commands(click.Context(cli))


def output(*args):
    done = CliRunner().invoke(cli, args, prog_name="relay", catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


def test_the_version_is_the_packages():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert output("--version") == f"relay, version {project['version']}\n"


def test_a_mistyped_verb_is_told_the_nearest():
    assert "Did you mean 'validate'?" in CliRunner().invoke(cli, ["vaildate"]).stderr


def test_every_verb_is_listed():
    assert [verb for verb in VERBS if f"\n  {verb} " not in output("--help")] == []


@pytest.mark.parametrize("verb", VERBS)
def test_a_verbs_help_has_an_example(verb):
    assert f"relay {verb}" in output(verb, "-h").partition("Example")[2]


@pytest.mark.parametrize(
    ("program", "line", "offered"),
    [
        ("relay", "st", ["stats", "status", "stop"]),
        ("relay", "setup c", ["claude", "codex", "copilot", "cursor"]),
        ("relay", "--root nowhere hook --b", ["--block"]),
        ("go-ai-native-tcg", "validate a.go --format t", ["text"]),
    ],
)
def test_bash_completes_with_the_printed_script(program, line, offered):
    script = f"""
        eval "$({program} completion bash)"
        COMP_WORDS=({program} {line}) COMP_CWORD={len(line.split())}
        $(complete -p {program} | sed 's/.*-F \\([^ ]*\\).*/\\1/') {program}
        echo "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert sorted(done.stdout.split()) == offered, done.stderr


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_shells_get_their_own_script(shell):
    assert f"_RELAY_COMPLETE={shell}_complete" in output("completion", shell)
