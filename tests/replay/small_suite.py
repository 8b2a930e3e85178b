"""A suite that knows nothing of replay: it starts `gopls` from PATH for each story it is given.

`NAME=VALUE` sets a variable for the stories after it. PROJECT names their root, and with
LOUD the server writes to the suite's own stderr.
"""

import json
import os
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


def mistyped(editor):
    editor.begin().open(stories.BROKEN)
    editor.hover()
    editor.end()


def killing(editor):
    editor.begin().open()
    editor.hover()


def one_hover(editor):
    killing(editor)
    editor.end()


def never_edits(editor):
    editor.begin().open()
    editor.hover()
    editor.hover(stories.ON_COUNT)
    editor.definition(stories.ON_COUNT)
    sys.exit("the edit never showed")


def main(names):
    for name in names:
        if "=" in name:
            variable, _, value = name.partition("=")
            os.environ[variable] = value
            continue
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
        story = globals().get(name) or getattr(stories, name)
        root = Path(tempfile.gettempdir(), os.environ.get("PROJECT", "app"))
        command = [shutil.which("gopls"), *arguments]
        stderr = None if "LOUD" in os.environ else subprocess.PIPE
        with stories.Editor(command, root, stderr=stderr) as editor:
            editor.more = json.loads(os.environ.get("INITIALIZE", "{}"))
            story(editor)


if __name__ == "__main__":
    main(sys.argv[1:])
