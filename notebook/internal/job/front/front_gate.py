"""Decides who is let in. The token is in a link or in Authorization, and a link leaves a cookie."""

import hashlib
import hmac
import re
import urllib.parse

from front_http import Head

# The login cookies of all sessions, Jupyter's too. A browser sends them to every port of 127.0.0.1.
LOGIN_COOKIE = re.compile(r"(nbferry|username-[\w-]+)-\d+=")


def derive(purpose: str, token: str) -> str:
    return hashlib.sha256("nbferry {} {}".format(purpose, token).encode()).hexdigest()


def same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class Gate:
    def __init__(self, token: str) -> None:
        # All of a session's jobs have the same, so a tab stays signed in across a renewal.
        self.token, self.secret = token, derive("cookie", token)

    def cookie(self, request: Head) -> str:
        """It is named for the port on the user's computer, so that two sessions do not sign each other out."""
        port = re.search(r":([0-9]+)$", request.get("host"))
        return "nbferry-{}={}".format(port.group(1) if port else 80, self.secret)

    def is_link(self, request: Head) -> bool:
        path, _, query = request.words[1].partition("?")
        return path == "/" and any(same(given, self.token) for given in urllib.parse.parse_qs(query).get("token", []))

    def admits(self, request: Head) -> bool:
        if same(request.get("authorization"), "token " + self.token):
            return True
        wanted = self.cookie(request)
        has_cookie = any(same(given.strip(), wanted) for given in request.get("cookie").split(";"))
        return has_cookie and not is_from_another_page(request)

    def strip(self, request: Head) -> None:
        """Keeps the secrets from the app, which may log a request or pass it on."""
        others = [one.strip() for one in request.get("cookie").split(";") if not LOGIN_COOKIE.match(one.strip())]
        request.set("cookie", "; ".join(others))
        for name in ("authorization", "referer"):
            if self.token in request.get(name):
                request.set(name, "")


def is_from_another_page(request: Head) -> bool:
    """A page on another port of 127.0.0.1 is of the same site, so its requests have the cookie. It may only link."""
    if request.get("sec-fetch-site") == "same-origin":
        return False
    if request.get("origin") not in ("", "http://" + request.get("host")):
        return True
    followed = request.words[0] == "GET" and request.get("sec-fetch-dest") == "document"
    return request.get("sec-fetch-site") in ("same-site", "cross-site") and not followed
