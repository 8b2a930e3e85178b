"""A stand-in for go.work, outside the user's tree.

In a workspace, go adds the checksums that it misses to go.work.sum, even with -mod=readonly. That
file stands beside go.work, so go is pointed at a copy of the two.
"""

import json
from pathlib import Path

from relay.base.model import Overlays
from relay.go.toolchain import Toolchain
from relay.go.tree import Tree


def shadow_work_file(work: Path, tree: Tree, overlays: Overlays, folder: Path) -> Path:
    """The GOWORK that stands for `work`, written into `folder`; `work` itself where go can do no
    harm (a vendored workspace needs no checksums) or should report that it is missing."""
    name = tree.paths.name(work)
    text = tree.text(name, overlays)
    if text is None or (work.parent / "vendor/modules.txt").is_file():
        return work
    copy = folder / "go.work"
    for path, content in [
        (copy, _with_absolute_folders(text, work.parent, tree.toolchain)),
        (folder / "go.work.sum", tree.text(f"{name}.sum", overlays) or ""),
    ]:
        path.write_bytes(content.encode("utf-8", "surrogateescape"))
    return copy


def _with_absolute_folders(text: str, top: Path, toolchain: Toolchain) -> str:
    """go prints the file without the directives that name a folder, and those are added again."""
    found = toolchain.module_file("go.work", text)
    if not (found.used or found.replacements):
        return text

    def absolute(folder: str) -> str:
        return json.dumps(str((top / folder).resolve()), ensure_ascii=False)

    flags = [f"-dropuse={folder}" for folder in found.used]
    lines = [f"use {absolute(folder)}\n" for folder in found.used]
    for module, version, folder in found.replacements:
        flags.append(f"-dropreplace={module}@{version}".removesuffix("@"))
        lines.append(f"replace {module} {version} => {absolute(folder)}\n")
    return toolchain.edit("go.work", text, ["-print", *flags]) + "".join(lines)
