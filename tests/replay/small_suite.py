"""A suite that knows nothing of replay: it starts `gopls` from PATH for each story it is given."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from replay._play.launches import Launch
from tests.replay import stories


def careless(editor):
    editor.begin().open()
    editor.hover(stories.ON_PRINTLN)
    editor.end()


def main(names):
    for name in names:
        if name == "fail":
            sys.exit(3)
        if name == "stillborn":  # as a launch that is killed before it has recorded anything
            (folder,) = Path(shutil.which("gopls")).parent.glob(".*.replay")
            Launch(folder)
            continue
        if name == "version":
            assert b"v0.20.0" in subprocess.check_output([shutil.which("gopls"), name], input=b"")
            continue
        name, *arguments = name.split()
        story = careless if name == "careless" else getattr(stories, name)
        command = [shutil.which("gopls"), *arguments]
        with stories.Editor(command, Path(tempfile.gettempdir(), "app")) as editor:
            story(editor)


if __name__ == "__main__":
    main(sys.argv[1:])
