"""What the relay asks of gopls at the start, and what it learns from the answer."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from relay.base.settings import Settings
from replay.uris import to_uri

BARRIER = "gopls.diagnose_files"

# gopls's default analyzers that `go vet` does not run. They cost time on every edit, and each
# version has another set, so the same code would get another answer. gopls ignores unknown names.
_NOT_IN_VET = """
    any atomicalign atomictypes bloop deepequalerrors deprecated embed embedlit errorsastype
    errorsastypeshadow fillreturns fmtappendf forvar gofix importcomment infertypeargs inline
    maprange mapsloop minmax modernize newexpr nilness nonewvars noresultvalues omitzero plusbuild
    ptrtoerror rangeint recursiveiter reflecttypeassert reflecttypefor scannererr
    simplifycompositelit simplifyrange simplifyslice slicesbackward slicesclip slicescontains
    slicessort sortslice sqlrowserr stditerators stringsbuilder stringscut stringscutprefix
    stringsseq stubmethods testingcontext undeclaredname unsafefuncs unusedfunc unusedparams
    unusedvariable unusedwrite waitgroupgo writestring yield
"""


def options(settings: Settings) -> dict[str, Any]:
    return {
        "analyses": dict.fromkeys(_NOT_IN_VET.split(), False),
        "analysisProgressReporting": False,
        "buildFlags": [f"-tags={','.join(settings.tags)}"] if settings.tags else [],
        "staticcheck": False,
        "vulncheck": "Off",
        # Diagnostics are computed when asked for, and no background pass competes with that.
        "diagnosticsTrigger": "Save",
        "diagnosticsDelay": "24h",
        # Completion lists what is in scope, all of it, and the same on every run.
        "completionBudget": "0s",
        "completionDocumentation": False,
        "completeUnimported": False,
        "deepCompletion": False,
        "experimentalPostfixCompletions": False,
        "linksInHover": False,
    } | ({} if settings.push_only else {"pullDiagnostics": True})


def initialize_params(root: Path, settings: Settings, pid: int) -> dict[str, Any]:
    return {
        "processId": pid,
        "clientInfo": {"name": "relay"},
        "rootUri": to_uri(root),
        "workspaceFolders": [{"uri": to_uri(root), "name": "root"}],
        "initializationOptions": options(settings),
        "capabilities": {
            "general": {"positionEncodings": ["utf-16"]},
            "window": {"workDoneProgress": True},
            "workspace": {"workspaceFolders": True, "configuration": True},
            "textDocument": {
                "publishDiagnostics": {"relatedInformation": True, "versionSupport": True},
                "diagnostic": {},
                "hover": {"contentFormat": ["markdown"]},
                "completion": {"completionItem": {"snippetSupport": False}},
            },
        },
    }


@dataclass(frozen=True)
class Server:
    version: str
    encoding: str
    pulls: bool
    has_barrier: bool

    @classmethod
    def read(cls, result: Mapping[str, Any]) -> "Server":
        capabilities = result.get("capabilities") or {}
        version = (result.get("serverInfo") or {}).get("version", "unknown")
        # gopls puts its whole build information here, as JSON.
        with contextlib.suppress(ValueError, LookupError, TypeError):
            build = orjson.loads(version)
            version = build.get("Version") or build["Main"]["Version"]
        return cls(
            version=version,
            encoding=capabilities.get("positionEncoding", "utf-16"),
            pulls=bool(capabilities.get("diagnosticProvider")),
            has_barrier=BARRIER
            in capabilities.get("executeCommandProvider", {}).get("commands", []),
        )
