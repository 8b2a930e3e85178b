"""A stand-in for go.work, outside the user's tree.

In a workspace, go adds the checksums that it misses to go.work.sum, even with -mod=readonly. That
file stands beside go.work, so go is pointed at a copy of the two.
"""

from pathlib import Path

from relay.base.model import Overlays
from relay.go import modfile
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
        (copy, modfile.with_folders(text, lambda given: str((work.parent / given).resolve()))),
        (folder / "go.work.sum", tree.text(f"{name}.sum", overlays) or ""),
    ]:
        path.write_bytes(content.encode("utf-8", "surrogateescape"))
    return copy
