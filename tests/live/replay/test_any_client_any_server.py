"""Three clients and three servers, none of them ours: each pair is recorded, then replayed."""

import json
import os
import subprocess
from dataclasses import dataclass

import pytest

import replay
from tests.live.replay.installed import DRIVERS, program


@dataclass(frozen=True)
class Project:
    server: str
    language: str
    files: dict[str, str]  # the first is the one that is opened
    at: tuple[int, int]  # a call of `greet`, which line 2 defines
    mistake: str


PROJECTS = {
    "gopls": Project(
        "gopls",
        "go",
        {
            "main.go": "package main\n\nfunc greet() {}\n\nfunc main() { greet() }\n",
            "go.mod": "module example.com/hello\n\ngo 1.21\n",
        },
        (4, 15),
        "var _ = missing",
    ),
    "jedi": Project(
        "multilspy/bin/jedi-language-server",
        "python",
        {"main.py": '"""Hello."""\n\ndef greet(): ...\n\ngreet()\n'},
        (4, 1),
        "def (",
    ),
    "clangd": Project(
        "clangd-19",
        "cpp",
        {"main.cpp": "// Hello.\n\nvoid greet() {}\n\nint main() { greet(); }\n"},
        (4, 14),
        "int n = missing;",
    ),
}

CLIENTS = {
    "pygls": lambda: [program("pygls/bin/python"), DRIVERS / "with_pygls.py"],
    "multilspy": lambda: [program("multilspy/bin/python"), DRIVERS / "with_multilspy.py"],
    "neovim": lambda: [
        program("nvim"),
        *("--headless", "--clean", "-n", "-c", f"luafile {DRIVERS / 'with_neovim.lua'}"),
    ],
}


def run_client(client, project, folder, transcript, *, record):
    """Run a client in a fresh root. It finds the server by name: that is the shim."""
    root, real = folder / "work space", program(project.server)
    root.mkdir(parents=True)
    for name, text in project.files.items():
        (root / name).write_text(text)
    shim = replay.write_shim(
        folder / "bin" / real.name, transcript, record=[real] if record else None, strict=True
    )
    job = {
        "server": real.name,
        "language": project.language,
        "root": str(root),
        "file": next(iter(project.files)),
        "at": project.at,
        "mistake": project.mistake,
        "client_version": "1" if record else "2",
        "output": str(folder / "seen.json"),
        "log": str(folder / "lsp.log"),
    }
    path = [str(shim.path.parent), *(os.get_exec_path() if record else [])]
    env = {**os.environ, "PATH": os.pathsep.join(path), "JOB": json.dumps(job)}
    if client == "neovim":  # which keeps its log in one of these
        env |= dict.fromkeys(["XDG_CACHE_HOME", "XDG_STATE_HOME"], str(folder))
        env["GOCACHE"] = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
    done = subprocess.run(
        CLIENTS[client](), env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=120
    )
    assert shim.problems() == []
    assert done.returncode == 0, done.stderr.decode()
    assert shim.launches() == 1
    seen = (folder / "seen.json").read_text().replace("\\/", "/")
    assert str(folder) in seen
    return json.loads(seen.replace(str(folder), ""))


@pytest.mark.parametrize("server", PROJECTS)
@pytest.mark.parametrize("client", CLIENTS)
def test_the_client_sees_the_same_with_the_server_absent(client, server, tmp_path):
    project, transcript = PROJECTS[server], tmp_path / "session.jsonl"

    live = run_client(client, project, tmp_path / "recorded", transcript, record=True)
    replayed = run_client(client, project, tmp_path / "other-place", transcript, record=False)

    assert replayed == live
    assert "greet" in json.dumps(live["hover"])
    assert '"line": 2' in json.dumps(live["definition"])
    assert live["symbols" if client == "multilspy" else "diagnostics"]
    assert str(tmp_path) not in transcript.read_text()
    leaks = [
        f for f in replay.check_transcript(transcript) if f.rule in ("format", "home", "secret")
    ]
    assert leaks == []
    command = [program(project.server)]
    root = tmp_path / "other-place" / "work space"
    assert replay.verify_transcript(transcript, command, root=root) == []
