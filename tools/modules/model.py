"""A module before it is spelt: files, and the declarations that are in them."""

from dataclasses import dataclass, replace
from typing import Self

MODULE_PATH = "example.com/m"
GO_MOD = f"module {MODULE_PATH}\n\ngo 1.24\n"
# The one main package. It imports no other, so only its own files decide whether it links.
MAIN_FOLDER = "tool"
# A file whose name ends so is an external test. Any other test is in its package.
EXTERNAL_TEST = "_ext_test.go"

Files = dict[str, str]  # a path from the root -> its text


@dataclass(frozen=True)
class Declaration:
    """One line of Go, in which `@folder.Name` is a name of the package in that folder.

    It may also be a build constraint, a package clause, an import, or empty: a place where an
    edit can declare something. The two lists are other texts for it. They only steer the mix of
    edits; whether an edit breaks the build is for go to say.
    """

    file: str
    text: str
    spelling_seed: int
    motif: str = ""
    harmless: tuple[str, ...] = ()
    breaking: tuple[str, ...] = ()


@dataclass(frozen=True)
class Module:
    declarations: tuple[Declaration, ...]
    file_seeds: dict[str, int]  # each file, and the seed of its line ends and imports

    def adding(self, new: Declaration) -> Self:
        file_seeds = {new.file: new.spelling_seed} | self.file_seeds
        return replace(self, declarations=(*self.declarations, new), file_seeds=file_seeds)

    def replacing(self, old: Declaration, new: Declaration) -> Self:
        declarations = tuple(new if each is old else each for each in self.declarations)
        file_seeds = {new.file: new.spelling_seed} | self.file_seeds
        return replace(self, declarations=declarations, file_seeds=file_seeds)

    def without_file(self, file: str) -> Self:
        declarations = tuple(each for each in self.declarations if each.file != file)
        file_seeds = {path: seed for path, seed in self.file_seeds.items() if path != file}
        return replace(self, declarations=declarations, file_seeds=file_seeds)

    def in_file(self, file: str) -> tuple[Declaration, ...]:
        return tuple(each for each in self.declarations if each.file == file)


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]
