"""Runs the job in $JOB with pygls's client, and writes what it saw to the job's output."""

import asyncio
import json
import os
from pathlib import Path

from lsprotocol import converters
from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient


async def run(job):
    client = LanguageClient("pygls-driver", job["client_version"])
    published = asyncio.Queue()

    @client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def on_publish(params):
        published.put_nowait(params.diagnostics)

    path = Path(job["root"], job["file"])
    uri, text = path.as_uri(), path.read_text(encoding="utf-8")
    at = {"text_document": lsp.TextDocumentIdentifier(uri), "position": lsp.Position(*job["at"])}
    await client.start_io(job["server"])
    await client.initialize_async(
        lsp.InitializeParams(
            lsp.ClientCapabilities(),
            process_id=os.getpid(),
            root_uri=path.parent.as_uri(),
            client_info=lsp.ClientInfo(client.name, client.version),
        )
    )
    client.initialized(lsp.InitializedParams())
    item = lsp.TextDocumentItem(uri, job["language"], 1, text)
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
    seen = {}
    seen["hover"], seen["definition"] = await asyncio.gather(
        client.text_document_hover_async(lsp.HoverParams(**at)),
        client.text_document_definition_async(lsp.DefinitionParams(**at)),
    )
    change = lsp.TextDocumentContentChangeWholeDocument(text + job["mistake"] + "\n")
    edited = lsp.VersionedTextDocumentIdentifier(version=2, uri=uri)
    client.text_document_did_change(lsp.DidChangeTextDocumentParams(edited, [change]))
    while not seen.get("diagnostics"):
        seen["diagnostics"] = await published.get()
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    Path(job["output"]).write_text(json.dumps(converters.get_converter().unstructure(seen)))


asyncio.run(run(json.loads(os.environ["JOB"])))
