"""Imports a file of chat runs into an Inspect Scout database: scout.py RUNS.jsonl FOLDER"""

import asyncio
import json
import sys
from collections.abc import Iterator

from inspect_ai.model import messages_from_openai
from inspect_scout import Transcript, transcripts_db


def read(path: str) -> Iterator[dict]:
    with open(path, encoding="utf-8") as lines:
        yield from map(json.loads, lines)


async def main(path: str, folder: str) -> None:
    transcripts = [
        Transcript(transcript_id=run["id"], model=run["model"], messages=await messages_from_openai(run["messages"]))
        for run in read(path)
    ]
    async with transcripts_db(folder) as database:
        await database.insert(transcripts)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
