"""A server's address, with its password kept apart from all that can be printed."""

import base64
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes
from urllib.request import getproxies, proxy_bypass

from ..errors import MDFError

# A password runs to the last @, so it may hold the characters that would end it in a strict URL.
FORM = re.compile(
    r"""
    (?P<scheme>https?|grpcs?)://
    (?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?
    (?P<host>[\w.-]+|\[[0-9a-f:.]+\])
    (?::(?P<port>[0-9]{1,5}))?
    (?P<path>/[^\s@?#]*)?
    """,
    re.VERBOSE | re.IGNORECASE,
)
MAX_PORT = 65535


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    """With the port, where one was given."""
    path: str
    authorization: str | None = field(default=None, repr=False)
    """The value of the HTTP header of that name."""

    @classmethod
    def parse(cls, text: str) -> Address:
        """Read `scheme://[user:password@]host[:port][/path]`, decoding `%2F` and the like."""
        found = FORM.fullmatch(text.strip())
        if not found or int(found["port"] or 0) > MAX_PORT:
            # The text is not quoted: there is no telling which part of it is a password.
            raise MDFError(
                "the server's address must have the form http://host:port, or start with "
                "https://, grpc:// or grpcs://, and user:password@ may stand before the host"
            )
        authorization = None
        if found["user"] is not None:
            login = unquote_to_bytes(os.fsencode(f"{found['user']}:{found['password'] or ''}"))
            authorization = f"Basic {base64.b64encode(login).decode()}"
        host = f"{found['host']}:{found['port']}" if found["port"] else found["host"]
        return cls(found["scheme"].lower(), host, (found["path"] or "").rstrip("/"), authorization)

    def proxy(self) -> Address | None:
        """Return the proxy in `HTTP_PROXY` or `HTTPS_PROXY`, unless `NO_PROXY` has this host."""
        text = getproxies().get(self.scheme)
        bare_host = re.sub(r"^\[(.*)].*", r"\1", self.host)  # NO_PROXY has `::1`, not `[::1]:80`
        if not text or proxy_bypass(self.host) or proxy_bypass(bare_host):
            return None
        with suppress(MDFError):
            proxy = Address.parse(text if "://" in text else f"http://{text}")
            if proxy.scheme.startswith("http"):
                return proxy
        raise MDFError(f"{self.scheme.upper()}_PROXY must have the form http://host:port")

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": self.authorization} if self.authorization else {}

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"
