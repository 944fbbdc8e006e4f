"""Starts the default kernel. It is named like IPython's launcher, by which programs tell that they run in one.

    ipykernel_launcher.py BORROWED ARGUMENTS...

Cells import as a script would. Only if the kernel cannot start that way, as with an old Tornado on
PYTHONPATH, is it started again with the user's folders last. BORROWED has an ipykernel for a Python that lacks one.
"""

import gc
import os
import site
import sys

import search_path

ATTEMPT = "NBFERRY_KERNEL_ATTEMPT"
ATTEMPTS = 3


class Kernel:
    """What is used here of ipykernel's application."""

    def start(self) -> None: ...

    def initialize(self) -> None: ...


def initialize(attempt: int, borrowed: str) -> Kernel:
    if attempt == 1:
        sys.path[:] = search_path.ORIGINAL
        import importlib.util

        if borrowed and not importlib.util.find_spec("ipykernel"):
            site.addsitedir(borrowed)
    else:
        if borrowed:
            site.addsitedir(borrowed)
            search_path.ORIGINAL += [folder for folder in sys.path[1:] if folder not in search_path.ORIGINAL]
        search_path.arrange("ipykernel", strict=attempt == ATTEMPTS)
        import status

        status.note("own-packages-last")
    search_path.remove_job_modules()
    # Imports leave next to no garbage. Start-up files, which may set this themselves, run only afterwards.
    gc.disable()
    app: Kernel = __import__("ipykernel.kernelapp").kernelapp.IPKernelApp.instance()
    gc.enable()
    app.initialize()
    sys.path += [folder for folder in search_path.ORIGINAL if folder not in sys.path]
    return app


def main() -> None:
    attempt, command = int(os.environ.pop(ATTEMPT, "1")), [sys.executable] + sys.argv
    # The kernel takes these over for its cells.
    streams = {number: os.dup(number) for number in (1, 2)}
    try:
        app = initialize(attempt, sys.argv.pop(1))
    except (Exception, SystemExit) as error:
        if attempt == ATTEMPTS:
            raise
        for number, stream in streams.items():
            os.dup2(stream, number)
        os.write(2, "nbferry: the kernel is started again, after {!a}\n".format(error).encode())
        os.execve(command[0], command, dict(os.environ, **{ATTEMPT: str(attempt + 1)}))
    for stream in streams.values():
        os.close(stream)
    app.start()


if __name__ == "__main__":
    main()
