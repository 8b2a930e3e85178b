# Sourced by the scripts beside it: enters the repository and makes .venv match pyproject.toml.
set -eu
cd "$(dirname "$0")/.."
if ! cat pyproject.toml tools/constraints.txt | cmp -s - .venv/installed-from; then
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed")'
    echo "setting up .venv" >&2
    [ -x .venv/bin/pip ] || python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check -c tools/constraints.txt -e '.[dev]' >&2
    cat pyproject.toml tools/constraints.txt > .venv/installed-from
fi
