"""The front's end of tab.js: which tabs are open, whether they are used, and having them save."""

import asyncio
import json
import os
from typing import Dict, Optional

from front_gate import derive
from front_http import Connection, Head
from status import JOB, matching, say

SAVE_SECONDS = 10


class Tab:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.saved: "Optional[asyncio.Future[None]]" = None

    def ask_to_save(self) -> "asyncio.Future[None]":
        self.saved = self.saved or asyncio.get_event_loop().create_future()
        self.connection.say("save")
        return self.saved

    def note_saved(self) -> None:
        saved, self.saved = self.saved, None
        if saved:
            saved.set_result(None)


class Tabs:
    def __init__(self, token: str) -> None:
        # Tells a page that another job now answers at its address.
        self.server = os.urandom(8).hex()
        self.open: Dict[str, Tab] = {}
        # How often a tab has said that it was typed or clicked in.
        self.uses = 0
        self.script = "window.nbferry = {};\n".format(json.dumps({"key": derive("tab", token), "server": self.server}))
        for path in sorted(matching(JOB, "tab*.js")):
            with open(path, encoding="utf-8") as file:
                self.script += file.read()

    async def serve(self, connection: Connection, request: Head) -> None:
        """A tab keeps its own address, and so takes the place of a socket of its that a lost link has left open."""
        name, tab = request.words[1], Tab(connection)
        await connection.accept_websocket(request)
        if name in self.open:
            self.open[name].connection.abort()
        self.open[name] = tab
        try:
            connection.say("hello " + self.server)
            while True:
                word = await connection.hear()
                if word is None:
                    return
                if word == "used":
                    self.uses += 1
                elif word in ("saved", "unsaved"):
                    if word == "unsaved":
                        say("nbferry: a tab still has edits that it could not save")
                    tab.note_saved()
        finally:
            tab.note_saved()
            if self.open.get(name) is tab:
                del self.open[name]

    async def save(self) -> None:
        asked = [tab.ask_to_save() for tab in self.open.values()]
        if asked and (await asyncio.wait(asked, timeout=SAVE_SECONDS))[1]:
            say("nbferry: a tab was asked to save, and did not answer in time")
