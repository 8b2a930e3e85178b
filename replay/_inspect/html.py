"""`replay show --html`: the timeline as one self-contained page."""

import base64
import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from string import Template

from replay._format.transcript import Transcript
from replay._inspect.timeline import Row, headline, latencies

_ASSETS = Path(__file__).parent / "page"


def render_html(transcript: Transcript, rows: list[Row]) -> str:
    """The data goes in as JSON, and the script makes only text nodes of it."""
    data = {
        "name": Path(transcript.name).name,
        "headline": headline(transcript),
        "latencies": [asdict(latency) for latency in latencies(rows)],
        "rows": [
            {
                "line": row.entry.line,
                "ms": row.entry.ms,
                "sender": row.entry.sender,
                "kind": row.kind,
                "label": row.label,
                "summary": row.summary,
                "partner": row.partner,
                "latency": row.latency,
                "payload": json.dumps(row.entry.stderr or row.entry.body, ensure_ascii=False),
            }
            for row in rows
        ],
    }
    page, style, script = (
        (_ASSETS / name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    return Template(page).substitute(
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        data=json.dumps(data).replace("<", "\\u003c"),
    )


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
