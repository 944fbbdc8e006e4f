"""Jupyter's side of the script that nbferry puts into its pages: the addresses under /nbferry/, and the script itself.

GET, PUT notebook/PATH  a notebook with its runs, and a save that leaves the output out
tab                     a websocket, on which a page follows runs and is asked to save
POST save               has every tab save, and all output written
"""

import asyncio
import hashlib
import importlib
import importlib.util
import json
import os
from typing import Dict, Optional, Set

from keep_notebook import Claim, NeedsOutputs, Version
from keep_older import OlderPages
from keep_run import Json, Jupyter
from keeper import Conflict, Keeper, KeptDocument
from status import JOB, matching, read_token, say, stop_job

PAGES = {"index", "tree", "notebook", "notebooks", "edit", "terminal", "terminals", "consoles"}
# Changes are gathered for this long, so that a cell that prints in a loop costs a tab few redraws.
GATHER_SECONDS = 0.25
SAVE_SECONDS = 10
# Tells a page that another job now answers at its address.
SERVER = os.urandom(8).hex()


def add_script() -> None:
    template = importlib.import_module("jinja2").Template
    render = template.render
    key = hashlib.sha256(b"nbferry tab " + read_token().encode()).hexdigest()
    script = "window.nbferry = {};\n".format(json.dumps({"key": key, "server": SERVER}))
    for path in sorted(matching(JOB, "tab*.js")):
        with open(path, encoding="utf-8") as file:
            script += "</script><script>" + file.read()

    def render_page(self: Jupyter, *args: object, **values: Jupyter) -> str:
        ours = values.get("logged_in") and os.path.splitext(self.name or "")[0] in PAGES
        if ours and "page_config" in values:
            values["page_config"] = dict(values["page_config"], exposeAppInBrowser=True)
        page: str = render(self, *args, **values)
        return page.replace("</head>", "<script>{}</script></head>".format(script), 1) if ours else page

    template.render = render_page


def add_handlers(web_app: Jupyter, server_package: str, keeper: Keeper, older: OlderPages) -> None:
    web = importlib.import_module("tornado.web")
    websocket: Jupyter = importlib.import_module("tornado.websocket").WebSocketHandler
    handlers = importlib.import_module(server_package + ".base.handlers")
    api: Jupyter = handlers.APIHandler
    signed_in: Jupyter = getattr(handlers, "JupyterHandler", None) or handlers.IPythonHandler
    module = next(
        filter(importlib.util.find_spec, [server_package + ".base." + n for n in ("websocket", "zmqhandlers")])
    )
    pinging: Jupyter = importlib.import_module(module).WebSocketMixin
    tabs: Set["Tab"] = set()

    class Notebook(api):  # type: ignore[misc]
        def document(self, path: str, document_id: str) -> KeptDocument:
            hidden = not keeper.contents.allow_hidden and any(part.startswith(".") for part in path.split("/"))
            if hidden or not path.endswith(".ipynb"):
                raise web.HTTPError(404)
            return keeper.find(path, document_id)

        def answer(self, model: Json) -> None:
            self.finish(json.dumps(model, default=lambda moment: moment.isoformat()))

        async def get(self, path: str) -> None:
            base = self.get_argument("base", None)
            if base:
                version = Version(**json.loads(base))
                self.answer(await keeper.check(self.document(path, version.document), version))
            else:
                self.answer(await keeper.load(self.document(path, "")))

        async def put(self, path: str) -> None:
            body = self.get_json_body()
            base, seen = Version(**body["base"]), Version(**body["seen"])
            claims = {key: Claim(**claim) for key, claim in body["claims"].items()}
            try:
                self.answer(await keeper.save(self.document(path, base.document), body["content"], claims, base, seen))
            except NeedsOutputs:
                self.answer({"again": "whole"})
            except Conflict:
                self.answer({"again": "later"})

    class Save(api):  # type: ignore[misc]
        async def post(self) -> None:
            """With ?stop=CAUSE the job then ends, even if the save fails or the client has gone."""
            cause = self.get_query_argument("stop", "")
            overdue = asyncio.get_event_loop().call_later(2 * SAVE_SECONDS, stop_job, cause)
            try:
                asked = [tab.ask_to_save() for tab in list(tabs)]
                if asked and (await asyncio.wait(asked, timeout=SAVE_SECONDS))[1]:
                    say("nbferry: a tab was asked to save, and did not answer in time")
                await keeper.write_all()
                older.write_all()
            finally:
                overdue.cancel()
                stop_job(cause)
            self.finish({})

    class Tab(pinging, websocket, signed_in):  # type: ignore[misc]
        # In milliseconds. A page that is busy loading answers no ping, and nothing is lost by waiting for it.
        ping_interval, ping_timeout = 20000, 60000
        saved: "Optional[asyncio.Future[None]]" = None

        def set_default_headers(self) -> None:
            """Jupyter's are for pages."""

        async def get(self) -> None:
            await super().get()

        def open(self) -> None:
            super().open()
            # For each of the page's notebooks, the document that it waits for changes to.
            self.waits: Dict[str, KeptDocument] = {}
            tabs.add(self)
            self.send({"type": "hello", "server": SERVER})

        def send(self, message: Json) -> None:
            if self in tabs and self.ws_connection and not self.ws_connection.is_closing():
                self.write_message(json.dumps(message))

        def on_message(self, text: str) -> None:
            message = json.loads(text)
            if message["type"] == "saved":
                self.note_saved()
                return
            self.stop_waiting(message["notebook"])
            if message["type"] == "follow":
                self.follow(message)

        def follow(self, ask: Json) -> None:
            document, name = keeper.find(ask["path"], ask["document"]), ask["notebook"]

            def answer() -> None:
                runs = document.changes_since(ask["since"], ask["route"], ask["wanted"])
                self.send(dict(keeper.heading(document), type="news", notebook=name, ask=ask["ask"], runs=runs))

            if ask["wanted"] or document.id != ask["document"]:
                answer()
                return
            self.waits[name] = document
            document.followers[self, name] = lambda: asyncio.get_event_loop().call_later(GATHER_SECONDS, answer)
            if document.changed > ask["since"]:
                document.followers.pop((self, name))()

        def stop_waiting(self, name: str) -> None:
            if name in self.waits:
                self.waits.pop(name).followers.pop((self, name), None)

        def ask_to_save(self) -> "asyncio.Future[None]":
            self.saved = self.saved or asyncio.get_event_loop().create_future()
            self.send({"type": "save"})
            return self.saved

        def note_saved(self) -> None:
            saved, self.saved = self.saved, None
            if saved:
                saved.set_result(None)

        def on_close(self) -> None:
            if self in tabs:
                tabs.remove(self)
                self.note_saved()
                for name in list(self.waits):
                    self.stop_waiting(name)

    def guard(method: Jupyter) -> Jupyter:
        """Tornado's own check would send a websocket to the login page."""

        async def guarded(self: Jupyter, *args: object) -> None:
            if not self.current_user:
                raise web.HTTPError(403)
            await method(self, *args)

        return guarded

    for handler, verb in ((Notebook, "get"), (Notebook, "put"), (Save, "post"), (Tab, "get")):
        setattr(handler, verb, guard(getattr(handler, verb)))
    web_app.add_handlers(".*$", [("/nbferry/notebook/(.+)", Notebook), ("/nbferry/save", Save), ("/nbferry/tab", Tab)])
