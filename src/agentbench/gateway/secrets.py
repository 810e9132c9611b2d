"""Keeps providers' keys from the agent, and all credentials out of the cassette."""

import json
import marshal
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from agentbench.cassette.format import Request, Response
from agentbench.cassette.placeholders import NUMBERED, STAND_IN
from agentbench.gateway.services import PLACEHOLDER_KEY
from agentbench.trace.features import Features
from agentbench.trace.redaction import Redactor, map_strings, strings_in

# Local servers take any key, and "test" or "anything" must not be struck from a conversation.
_DUMMY_KEY = re.compile(r".{,7}|[A-Za-z]{,15}")


def _spellings(key: str) -> tuple[str, ...]:
    if _DUMMY_KEY.fullmatch(key):
        return ()
    return key, json.dumps(key)[1:-1], key.replace("/", "\\/"), quote(key, safe="")


class Vault:
    """Keys are dropped for good. Other credentials are hidden, and revealed to the agent alone."""

    def __init__(
        self,
        keys: Iterable[str],
        secrets: Mapping[str, str],
        folders: Mapping[str, str],
        features: Features,
    ) -> None:
        spellings = {spelling for key in keys for spelling in _spellings(key)}
        self._keys = sorted(spellings, key=len, reverse=True)
        self._redactor = Redactor(
            {n: v for n, v in secrets.items() if v not in spellings}, folders, features
        )
        self._hidden: dict[str, str] = {}
        self._pieces: dict[bytes, Any] = {}

    def add_spelling(self, spelling: str) -> None:
        """Another form in which a key was sent, and so might come back."""
        if spelling not in self._keys:
            self._keys.append(spelling)

    def without_keys(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, PLACEHOLDER_KEY)
        return text

    def bytes_without_keys(self, data: bytes) -> bytes:
        for key in self._keys:
            data = data.replace(key.encode(errors="replace"), PLACEHOLDER_KEY.encode())
        return data

    def hide_text(self, text: str) -> str:
        if text not in self._hidden:
            self._hidden[text] = self._redactor.text(self.without_keys(text))
        return self._hidden[text]

    def hide_request(self, request: Request) -> Request:
        parts: dict[str, Any] = {"path": request.path, "query": request.query}
        if request.encoding != "base64":
            parts["body"] = request.body
        hidden = self._hide_pieces(parts, levels=3)
        if request.encoding == "base64":
            # An upload may carry a credential beside its file. Latin-1 keeps the other bytes.
            text = self._redactor.text(self.without_keys(b64decode(request.body).decode("latin-1")))
            hidden["body"] = b64encode(text.encode("latin-1", "replace")).decode()
        return request.model_copy(update=hidden)

    def _hide_pieces(self, value: Any, levels: int) -> Any:
        """Each request repeats the last one's messages, which are redacted and held only once."""
        if levels and isinstance(value, dict):
            return {self.hide_text(k): self._hide_pieces(v, levels - 1) for k, v in value.items()}
        if levels and isinstance(value, list):
            return [self._hide_pieces(item, 0) for item in value]
        # Unlike `==`, this tells 1 from true.
        spelled = marshal.dumps(value, 2)
        if spelled not in self._pieces:
            self._pieces[spelled] = map_strings(value, self.hide_text)
        return self._pieces[spelled]

    def hide_response(self, response: Response) -> Response:
        if response.encoding == "base64":
            return response
        return response.model_copy(update={"body": map_strings(response.body, self._hide_reply)})

    def _hide_reply(self, text: str) -> str:
        return NUMBERED.sub(self._unless_public, self.hide_text(text))

    def _unless_public(self, match: re.Match[str]) -> str:
        """A login token is known for one only once "Bearer" precedes it.

        If a request already holds it bare it must stay readable, to be swapped for a later run's.
        """
        if match[1] != "token":
            return match[0]
        value = self._redactor.restore(match[0])
        public = STAND_IN not in value and any(value in text for text in self._hidden.values())
        return value if public else match[0]

    def reveal(self, value: Any) -> Any:
        if not any("<REDACTED:" in text for text in strings_in(value)):
            return value
        return map_strings(value, self._redactor.restore)

    def reveal_response(self, response: Response) -> Response:
        return response.model_copy(update={"body": self.reveal(response.body)})
