"""The curated corpora, each with the module that it edits."""

from pathlib import Path

from relay.bench.corpus import load
from tests.support.extractor import EXAMPLE

FOLDER = Path(__file__).parents[1] / "corpus"
DEPOT = FOLDER / "depot"

DEPOT_CASES = load(FOLDER / "depot.json")
PARCELS_CASES = load(FOLDER / "parcels.json")
CASES = DEPOT_CASES + PARCELS_CASES
KINDS = list(dict.fromkeys(case.kind for case in CASES))


def of_kind(kind):
    """The module, and the cases of this kind."""
    cases = [case for case in CASES if case.kind == kind]
    return DEPOT if cases[0] in DEPOT_CASES else EXAMPLE, cases
