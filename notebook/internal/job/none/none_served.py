"""A job for an editor alone. It has no program, and its front only answers the broker."""

from front import Fronted
from status import say


class Served(Fronted):
    name = "nbferry"

    def begin(self) -> None:
        say("nbferry: the job is ready for an editor")
