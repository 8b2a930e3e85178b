"""What happens next in a session: a shell command in the project's root, or a request."""

import random
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from relay.base.model import Overlays
from relay.base.schema import Json
from relay.bench.session.edits import Editor, import_path
from relay.go.paths import folder_of, inside

# What the commands rely on. The repository is the root's parent, and holds `outside` too.
PRELUDE = """\
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_DIR="$PWD/../.git"
export GIT_WORK_TREE="$PWD/.."
put() { mkdir -p "$(dirname "$1")" && printf %s "$2" > "$1"; }
age() { touch -t 202001010000 "$@"; }
save() { git add -A && git -c user.name=bench -c user.email=bench@ex.test "$@"; }
"""
_GO_MOD = "module {}\n\ngo 1.24\n"
_USES_LIB = "\nrequire ex.test/lib v0.0.0\n\nreplace ex.test/lib => ./lib\n"


class SessionQuery(NamedTuple):
    op: str
    params: Json


Step = str | SessionQuery


class World:
    """Each step is chosen from the disk as it is, so it must be carried out before the next."""

    def __init__(self, root: Path, seed: str) -> None:
        self._root = root
        self._chance = random.Random(seed)
        self._editor = Editor(root, self._chance)
        self._pins: dict[str, str] = {}
        self._commits: list[str] = []
        self._aged_sizes: set[int] = set()

    def steps(self, builds: Callable[[], bool]) -> Iterator[Step]:
        """Without end. `builds` says whether the tree does, so that it is not broken for long."""
        editor = self._editor
        yield _put({"go.mod": _GO_MOD.format("ex.test/m") + _USES_LIB})
        yield _put({"lib/go.mod": _GO_MOD.format("ex.test/lib")})
        for parent in ["lib/", *self._chance.sample([*[""] * 8, "_", "testdata/"], 4), ""]:
            editor.look({})
            yield _put({f: self._sized(text) for f, text in editor.new_package(parent).items()})
        yield "age */*.go */*/*.go; git init -q; " + self._commit()
        while True:
            for _ in range(self._chance.randint(2, 7) if builds() else 1):
                editor.look(self._pins)
                yield self._request()
            if sound := builds():
                yield self._commit()
            for _ in range(self._chance.randint(1, 2) if sound else 0):
                editor.look({})
                yield self._disturbance()
            editor.look({})
            if not sound or len(editor.files) < 3 or (not builds() and editor.odds(0.5)):
                yield "git reset -q --hard; git clean -qfd .."

    def _request(self) -> SessionQuery:
        editor = self._editor
        if self._pins and editor.odds(0.3):
            return SessionQuery("update", {"file": self._pins.popitem()[0], "content": None})
        if editor.odds(0.04):
            return SessionQuery("type", {"file": editor.any_file(), "position": "1:0"})
        if editor.odds(0.08):
            return SessionQuery("validate", {"file": editor.any_file()})
        if editor.odds(0.01):
            return SessionQuery(
                "validate", {"file": "go.mod", "content": _GO_MOD.format("ex.test/m")}
            )
        pin = editor.odds(0.04)
        edit = editor.any_edit(harmless=pin)
        parts = [
            {"file": file, "delete": True} if text is None else {"file": file, "content": text}
            for file, text in sorted(edit.items(), key=lambda item: item[1] is None)
        ]
        if "delete" in parts[0]:  # the first file of a query cannot be a deletion
            others = [file for file in editor.files if file not in edit]
            parts = [{"file": self._chance.choice(others)}, *parts] if others else []
        elif pin:
            self._pins[str(parts[0]["file"])] = str(parts[0]["content"])
            return SessionQuery("update", parts[0])
        return (
            SessionQuery("validate", {**parts[0], "with": parts[1:]}) if parts else self._request()
        )

    def _disturbance(self) -> str:
        kinds = {
            self._edit: 14,
            lambda: _put(self._editor.chain()): 8,
            self._move: 3,
            self._checkout: 3,
            self._stash: 2,
            self._nest: 2,
            self._regroup: 2,
            self._link: 3,
            self._embed: 2,
            self._cgo: 1,
        }
        if not self._editor.files:
            return _put(self._editor.new_package(""))
        return self._chance.choices(list(kinds), list(kinds.values()))[0]()

    def _commit(self) -> str:
        self._commits.append(name := f"c{len(self._commits)}")
        return f"save commit -q --allow-empty -m {name}; git tag {name}"

    def _checkout(self) -> str:
        return f"git checkout -qf {self._chance.choice(self._commits[-8:])}"

    def _stash(self) -> str:
        if self._editor.odds(0.5):
            return "git stash pop -q || git reset -q --hard"
        return f"{_put(self._editor.new_package())}; save stash -q"

    def _edit(self) -> str:
        """An edit, saved in one of the ways in which tools save."""
        edit = self._editor.any_edit(harmless=self._editor.odds(0.85))
        way = self._chance.choice(
            [
                *["put {0} {1}"] * 3,
                "put {0}~ {1}; mv {0}~ {0}",
                "put {0} {1}; age {0}",
                "rm -f {0}; put {0} {1}; age {0}",
                "if ln {0} ../hard; then put ../hard {1}; rm ../hard; else put {0} {1}; fi",
            ]
        )
        if "age" in way:
            edit = {file: text and self._sized(text) for file, text in edit.items()}
        return _put(edit, way)

    def _sized(self, text: str) -> str:
        """go itself takes a file for unchanged while its name, time and size are."""
        while len(text) in self._aged_sizes:
            text += "\n"
        self._aged_sizes.add(len(text))
        return text

    def _move(self) -> str:
        editor = self._editor
        old = folder_of(editor.any_file())
        new = inside(folder_of(old), f"moved{next(editor.numbers)}")
        before, after = (f'"{import_path(folder)}"' for folder in (old, new))
        users = {f: t.replace(before, after) for f, t in editor.texts.items() if before in t}
        return f"{_put(users if editor.odds(0.8) else {})}; mv {old} {new}"

    def _nest(self) -> str:
        """A folder leaves its module, or comes back."""
        found = {p.relative_to(self._root).as_posix() for p in self._root.glob("*/**/go.mod")}
        if nested := sorted(found - {"lib/go.mod"}):
            return f"rm {nested[0]}"
        name = f"p{next(self._editor.numbers)}"
        folder = self._chance.choice([folder_of(self._editor.any_file()), name])
        code = {f"{name}/a.go": f"package {name}\n\nfunc F0() int {{ return 1 }}\n"}
        module = {f"{folder}/go.mod": _GO_MOD.format(import_path(folder))}
        return _put(module | code if folder == name else module)

    def _regroup(self) -> str:
        work = "go 1.24\n\nuse .\n\nuse ./lib\n"
        commands = {
            "rm go.work" if (self._root / "go.work").exists() else _put({"go.work": work}): 12,
            "echo // a comment >> go.mod": 6,
            "echo // a comment >> lib/go.mod": 3,
            _put({"go.mod": _GO_MOD.format("ex.test/m")}): 1,
            "echo ======= >> go.mod": 1,
        }
        return self._chance.choices(list(commands), list(commands.values()))[0]

    def _link(self) -> str:
        """A package behind a link, to the outside or to a folder inside; or a write behind one."""
        editor = self._editor
        name = f"p{next(editor.numbers)}"
        if (behind := sorted(editor.texts.keys() - set(editor.files))) and editor.odds(0.6):
            file = self._chance.choice(behind)
            text = editor.texts[file] + f"\nfunc F{next(editor.numbers)}() int {{ return 1 }}\n"
            return _put(
                {file: text} if editor.odds(0.7) else {file: text.replace("c F", "c F0", 1)}
            )
        if editor.odds(0.5):
            return f"ln -s {folder_of(editor.any_file())} {name}"
        source = editor.source(f"{name}/a.go", "p0")
        return f"{_put({f'../outside/{name}/a.go': source})}; ln -s ../outside/{name} {name}"

    def _embed(self) -> str:
        editor = self._editor
        embedding = [file for file in editor.files if "//go:embed" in editor.texts[file]]
        if embedding and editor.odds(0.7):
            data = f"{folder_of(self._chance.choice(embedding))}/site"
            return f"rm -r {data} || {_put({f'{data}/index.html': 'x'})}"
        number = next(editor.numbers)
        folder, start = self._beside()
        code = f'import _ "embed"\n\n//go:embed site/*.html\nvar page{number} string\n'
        code += f"\nfunc F{number}() int {{ return 1 }}\n"
        return _put({f"{folder}/e{number}.go": start + code, f"{folder}/site/index.html": "x"})

    def _cgo(self) -> str:
        editor = self._editor
        number = next(editor.numbers)
        c = f'// static int c{number}(void) {{ return 1; }}\nimport "C"\n'
        use = f"\nfunc F{number}() int {{ return 1 + int(C.c{number}()) }}\n"
        if found := [file for file in editor.files if 'import "C"' in editor.texts[file]]:
            return _put({found[0]: editor.texts[found[0]].replace('import "C"\n', c) + use})
        folder, start = self._beside()
        return _put({f"{folder}/c{number}.go": start + c + use})

    def _beside(self) -> tuple[str, str]:
        """A package's folder, and how a new file of it starts."""
        file = self._editor.any_file()
        return folder_of(file), re.findall(r"package p\d+", self._editor.texts[file])[0] + "\n\n"


def _put(texts: Overlays | Mapping[str, str], way: str = "put {0} {1}") -> str:
    lines = (f"rm {f}" if text is None else way.format(f, quote(text)) for f, text in texts.items())
    return "; ".join(lines) or ":"
