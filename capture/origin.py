"""Pages that only exist rendered come from a server on this machine. The browser itself never connects to it."""

from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ipaddress import ip_address
from urllib.parse import quote, urljoin, urlsplit

from tiebreak.capture.errors import Failure
from tiebreak.capture.tree import Tree, text_of

_MAX_REDIRECTS = 5


def is_local(url: str) -> bool:
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        return parts.scheme in ("http", "https") and (host == "localhost" or ip_address(host).is_loopback)
    except ValueError:
        return False


class Origin:
    def __init__(self, url: str) -> None:
        if not is_local(url):
            raise Failure(
                f"The origin {url} is not on this machine: give http://localhost:PORT or http://127.0.0.1:PORT"
            )
        self.url = url.rstrip("/")
        self._pages: dict[str, str | None] = {}

    def page(self, path: str) -> str | None:
        if path not in self._pages:
            self._pages[path] = self.get(path, "text/html")
        return self._pages[path]

    def get(self, path: str, media_type: str) -> str | None:
        url, home = f"{self.url}/{quote(path.lstrip('/'), safe='/%?=&@:+,')}", urlsplit(self.url)
        for _ in range(_MAX_REDIRECTS):
            parts = urlsplit(url)
            if parts[:2] != home[:2]:
                raise Failure(f"{self.url}{path} redirects to another origin, {url}")
            connection = (HTTPSConnection if home.scheme == "https" else HTTPConnection)(home.netloc, timeout=30)
            try:
                connection.request(
                    "GET", url.removeprefix(f"{home.scheme}://{home.netloc}"), headers={"Accept": media_type}
                )
                response = connection.getresponse()
                body = response.read()
            except (OSError, HTTPException) as error:
                raise Failure(f"{url} could not be fetched: {error}") from error
            finally:
                connection.close()
            if response.status >= 500:
                raise Failure(f"{url} answered {response.status} {response.reason}")
            if not (location := response.getheader("Location")):
                return text_of(media_type.replace("/", "."), body) if response.status == 200 else None
            url = urljoin(url, location)
        raise Failure(f"{self.url}{path} redirects too often")


class ServedTree(Tree):
    """The project, with the sheets that the origin serves in place of its own."""

    def __init__(self, project: Tree, origin: Origin, prefer_project: bool) -> None:
        super().__init__(behind=project)
        self.origin, self.prefer_project = origin, prefer_project

    def _read(self, path: str) -> str | None:
        own = super()._read(path)
        if (own is not None and self.prefer_project) or not path.lower().endswith(".css"):
            return own
        served = self.origin.get(path, "text/css")
        return own if served is None else served
