"""execute.py NOTEBOOK COPY runs a notebook's cells in order, and prints their output as it comes.

The copy is saved every few seconds, so a job that fails or runs out of time leaves what it had done.
"""

import search_path  # isort: split

import asyncio
import contextlib
import importlib
import os
import re
import signal
import sys
from typing import Any, Dict, Optional

import kernels
import parameters
from status import OWN, attempt

# A notebook of many quick cells would otherwise spend its time being saved.
SAVE_SECONDS = 5
# A kernel can die as it starts, on a node that is short of something for a moment.
KERNEL_STARTS = 3
COLOURS = re.compile(r"\x1b\[[0-9;]*m")

# Jupyter's own libraries, whose messages and cells are JSON.
Json = Dict[str, Any]
search_path.remove_job_modules()
search_path.arrange("nbclient")
nbformat = importlib.import_module("nbformat")
nbclient = importlib.import_module("nbclient")
kernelspec = importlib.import_module("jupyter_client.kernelspec")


class Copy:
    def __init__(self, source: str, path: str) -> None:
        self.notebook = nbformat.read(source, as_version=4)
        self.path = path
        self.save_is_due = False
        self.progress: Optional[int] = None
        if self.is_python():
            self.set_values()
        self.code = [index for index, cell in enumerate(self.notebook.cells) if cell.cell_type == "code"]
        # Output from an earlier run must not pass for this one's.
        for index in self.code:
            self.notebook.cells[index].update(outputs=[], execution_count=None)

    def set_values(self) -> None:
        cells = [cell for cell in self.notebook.cells if cell.cell_type == "code"]
        sources = [cell.source for cell in cells]
        tagged = [index for index, cell in enumerate(cells) if "parameters" in cell.metadata.get("tags", [])]
        first = parameters.assign(sources, tagged, parameters.of_task())
        for cell, source in zip(cells, sources):
            cell.source = source
        if first:
            self.notebook.cells.insert(0, nbformat.v4.new_code_cell(first))
            # Cells have had ids only since format 4.5.
            if self.notebook.nbformat_minor < 5:
                self.notebook.cells[0].pop("id", None)

    def save(self) -> None:
        folder, name = os.path.split(self.path)
        draft = os.path.join(folder, ".~" + name)
        with open(draft, "w", encoding="utf-8") as file:
            nbformat.write(self.notebook, file)
        os.replace(draft, self.path)

    def save_soon(self) -> None:
        """Goes by the clock, as the next cell may be silent for hours."""

        def save() -> None:
            self.save_is_due = False
            with contextlib.suppress(OSError):
                self.save()

        if not self.save_is_due:
            self.save_is_due = True
            asyncio.get_event_loop().call_later(SAVE_SECONDS, save)

    def announce(self, index: int) -> None:
        """Says which code cell runs, in the output and in a file from which the wrapper takes it into the status."""
        cell, cells = self.code.index(index) + 1, len(self.code)
        print("nbferry: cell {} of {}".format(cell, cells))
        # The line never gets shorter, so it is written in place, which costs a shared file system least.
        with contextlib.suppress(OSError):
            if self.progress is None:
                self.progress = os.open(os.path.join(OWN, "cell"), os.O_WRONLY | os.O_CREAT, 0o600)
            os.pwrite(self.progress, "{}/{}\n".format(cell, cells).encode(), 0)

    def kernel(self) -> str:
        """Returns the notebook's own where this cluster has it. One from a laptop may name that laptop's."""
        name = str(self.notebook.metadata.get("kernelspec", {}).get("name", "python3"))
        installed = kernelspec.find_kernel_specs()
        if name.lower() in installed:
            return name
        alike = sorted(other for other, folder in installed.items() if kernels.language_of(folder) == self.language())
        if len(alike) == 1 and not self.is_python():
            print("nbferry: there is no kernel named {} here, so {} runs the cells".format(name, alike[0]))
            return str(alike[0])
        if not self.is_python():
            sys.exit("nbferry: the notebook needs the kernel {}, which is not installed here".format(name))
        print("nbferry: there is no kernel named {} here, so the profile's Python runs the cells".format(name))
        return "python3"

    def show(self, message: Json) -> None:
        content = message["content"]
        if message["msg_type"] == "stream":
            (sys.stderr if content["name"] == "stderr" else sys.stdout).write(content["text"])
        # R sends a cell's value as something to display.
        elif message["msg_type"] == "execute_result" or message["msg_type"] == "display_data" and not self.is_python():
            print(content["data"].get("text/plain", ""))
        elif message["msg_type"] == "error":
            print(COLOURS.sub("", "\n".join(content["traceback"])), file=sys.stderr)
        self.save_soon()

    def run_cells(self, kernel: str) -> bool:
        """Reports whether the kernel started."""
        client = nbclient.NotebookClient(
            self.notebook,
            timeout=None,
            startup_timeout=600,
            kernel_name=kernel,
            resources={"metadata": {"path": os.path.dirname(self.path)}},
            extra_arguments=["--HistoryManager.hist_file=:memory:"] if self.is_python() else [],
        )
        process_message = client.process_message

        def process(message: Json, cell: Json, index: int) -> object:
            # After the client has set up its own, which would end the kernel and save nothing.
            signal.signal(signal.SIGTERM, self.leave)
            if message["msg_type"] == "execute_input":
                self.announce(index)
            try:
                return process_message(message, cell, index)
            finally:
                self.show(message)

        client.process_message = process
        try:
            client.execute()
        except RuntimeError as error:
            if "before replying to kernel_info" not in str(error):
                raise
            return False
        return True

    def execute(self) -> int:
        kernel = self.kernel()
        try:
            if not any(self.run_cells(kernel) for _ in range(KERNEL_STARTS)):
                print("nbferry: the kernel {} did not start".format(kernel), file=sys.stderr)
                return 1
        except nbclient.exceptions.CellExecutionError:
            return 1
        except nbclient.exceptions.DeadKernelError:
            print("nbferry: the kernel died, most likely for using too much memory", file=sys.stderr)
            return 1
        finally:
            self.save()
            print("nbferry: the executed copy is " + self.path)
        return 0

    def language(self) -> str:
        return str(self.notebook.metadata.get("kernelspec", {}).get("language", "python")).lower()

    def is_python(self) -> bool:
        return self.language() == "python"

    def leave(self, number: int, _frame: object) -> None:
        self.save()
        os._exit(128 + number)


def main() -> int:
    try:
        copy = Copy(sys.argv[1], sys.argv[2])
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        print("nbferry: the notebook cannot be read: {}".format(error), file=sys.stderr)
        return 1
    kernels.use_private_sockets()
    attempt(kernels.hide_missing)
    attempt(kernels.add_provided)
    return copy.execute()


if __name__ == "__main__":
    code = main()
    # Python 3.6 would end the output with a traceback of its own, from taking the client's event loop apart.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
