"""Keeps secrets out of files and messages.

A config holds a reference such as `<env:TOKEN>` in a secret's place, and the value stays in the
process's environment, which workers inherit. `reveal` puts it back just before an env is built.
"""

import functools
import hashlib
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

_REFERENCE = re.compile(r"<(?P<kind>env|env-json):(?P<name>[^<>#\s]+)(#(?P<digest>\w+))?>")
_URL_PASSWORD = re.compile(r"(?<=://)(?P<user>[^\s/:@]*):(?P<password>[^\s/]+)@(?P<host>[\w.-]*)")
# These give access and do not change the task, so a new value must not make another run.
_CREDENTIAL = re.compile("TOKEN|SECRET|PASSW|_PASS$|CREDENTIAL|(API|ACCESS)_?KEY", re.IGNORECASE)
_SHORTEST_REDACTED = 5  # a shorter value would match all over a message

_secrets: dict[str, str] = {}  # the values that this process has met, and their variables


class MissingSecret(LookupError):
    """A reference's variable is not set, or has another value."""


def hide_variables(value: Any, names: Iterable[str]) -> Any:
    """One kwarg's `value`, with references in place of what these variables put in it."""
    known = {os.environ[name]: name for name in names if os.environ.get(name)}
    _secrets.update(known)
    if not isinstance(value, str):
        for text, name in known.items():
            with suppress(ValueError):
                if json.loads(text) == value:
                    return _reference(name, "env-json")
    if not known:
        return value
    hide = functools.partial(_any_of(known).sub, lambda match: _reference(known[match[0]]))
    return _each_text(value, hide)


def hide_passwords(value: Any, reference: str = "<env:{}>") -> Any:
    """`value`, with each URL's password moved to a variable named after its user and host."""

    def move(url: re.Match[str]) -> str:
        password = url["password"]
        if _REFERENCE.search(password) or "${" in password:
            return url[0]
        stem = re.sub(r"(?a)\W", "_", f"RLX_PASSWORD_{url['user']}_{url['host']}").upper()
        names = itertools.chain([stem], (f"{stem}_{count}" for count in itertools.count(2)))
        name = next(name for name in names if os.environ.get(name, password) == password)
        os.environ[name], _secrets[password] = password, name
        return f"{url['user']}:{reference.format(name)}@{url['host']}"

    return _each_text(value, functools.partial(_URL_PASSWORD.sub, move))


def passwords_as_variables(text: str) -> str:
    """A command's argument or a YAML file's text, fit for Hydra to copy into its own files."""
    return hide_passwords(text, "${{oc.env:{}}}")


def without_passwords(value: Any) -> Any:
    return _each_text(value, lambda text: _URL_PASSWORD.sub(r"\g<user>:***@\g<host>", text))


def reveal(value: Any) -> Any:
    def restore(text: str) -> Any:
        whole = _REFERENCE.fullmatch(text)
        if whole and whole["kind"] == "env-json":
            return json.loads(_look_up(whole))
        return _REFERENCE.sub(_look_up, text)

    return _each_text(value, restore)


def redact(message: str) -> str:
    known = {
        spelling: name
        for text, name in _secrets.items()
        if len(text) >= _SHORTEST_REDACTED
        for spelling in (text, repr(text)[1:-1], unquote(text))
    }
    if known:
        message = _any_of(known).sub(lambda match: f"<env:{known[match[0]]}>", message)
    return without_passwords(message)


def _look_up(reference: re.Match[str]) -> str:
    name = reference["name"]
    if name not in os.environ:
        raise MissingSecret(
            f"The env needs the environment variable {name}, which is not set. "
            "rlx stores neither such values nor the passwords in URLs."
        )
    value = os.environ[name]
    _secrets[value] = name
    if reference["digest"] not in (None, _digest(value)):
        raise MissingSecret(f"The environment variable {name} had another value for this config.")
    return value


def _reference(name: str, kind: str = "env") -> str:
    digest = "" if _CREDENTIAL.search(name) else f"#{_digest(os.environ[name])}"
    return f"<{kind}:{name}{digest}>"


@functools.cache
def _digest(value: str) -> str:
    """Slow and short, so that it is of little use for guessing the value."""
    return hashlib.scrypt(os.fsencode(value), salt=b"rlx", n=2**13, r=8, p=1, dklen=4).hex()


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))))


def _each_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {key: _each_text(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_each_text(item, change) for item in value)
    return value
