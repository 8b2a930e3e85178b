"""Runs the job in $JOB with multilspy, and writes what it saw to the job's output."""

import asyncio
import json
import os
import shutil
from pathlib import Path

from multilspy import LanguageServer
from multilspy.multilspy_config import MultilspyConfig
from multilspy.multilspy_logger import MultilspyLogger


async def run(job):
    settings = {"code_language": job["language"], "server_binary": shutil.which(job["server"])}
    config = MultilspyConfig.from_dict(settings)
    server = LanguageServer.create(config, MultilspyLogger(), job["root"])
    async with server.start_server():
        seen = {
            "hover": await server.request_hover(job["file"], *job["at"]),
            "definition": await server.request_definition(job["file"], *job["at"]),
            "symbols": await server.request_document_symbols(job["file"]),
        }
    Path(job["output"]).write_text(json.dumps(seen))


asyncio.run(run(json.loads(os.environ["JOB"])))
