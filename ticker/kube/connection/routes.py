"""The API server's URL, and the proxy that leads to it, by the rules of Go's HTTP client.

A URL may hold a password, or a token in its path, so messages show only its `origin()`.
"""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from ticker.kube.errors import Trouble


def server_url(text: str) -> URL:
    if "@" in text:
        raise Trouble("its server has a user or password in the URL; use the keys username and password")
    return _url(text, "its server", ("https", "http")).with_query(None).with_fragment(None)


def proxy_for(server: URL, proxy_url: str, variables: Mapping[str, str]) -> URL | None:
    """The kubeconfig's `proxy-url` has no exemptions. The variables apply only without it."""
    source = "its proxy-url"
    if not proxy_url:
        source = f"{server.scheme.upper()}_PROXY"
        proxy_url, exemptions = (
            variables.get(name) or variables.get(name.lower(), "") for name in (source, "NO_PROXY")
        )
        if not proxy_url or _exempt(server, exemptions):
            return None
    proxy = _url(proxy_url, source, ("http", "https", "socks5", "socks5h")).with_path("")
    if not f"{proxy.user}{proxy.password}".isascii():
        # The libraries would send other bytes than kubectl does, or fail with the password in their error.
        raise Trouble(f"{source} has a user or password that is not ASCII")
    return proxy


def _url(text: str, what: str, schemes: tuple[str, ...]) -> URL:
    with suppress(ValueError):
        url = URL(text if "://" in text else f"http://{text}")
        # After a password with a bare slash, the "host" would be the user's name.
        if url.scheme in schemes and url.host and "@" not in url.path_qs + url.fragment:
            return url
    raise Trouble(f"{what} is not a valid URL with one of the schemes {', '.join(schemes)}")


def _exempt(server: URL, exemptions: str) -> bool:
    host = server.raw_host or ""
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    return any(_matches(entry.strip(), host, server.port) for entry in exemptions.lower().split(","))


def _matches(entry: str, host: str, port: int | None) -> bool:
    address = _address(host)
    if entry == "*":
        return True
    if "/" in entry:
        with suppress(ValueError):
            return address is not None and address in ip_network(entry, strict=False)
        return False
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, only_port = entry.rpartition(":")
        if only_port not in ("", str(port)):
            return False
        entry = entry.strip("[]")
    if address:
        return address == _address(entry)
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return bool(entry) and f".{host}".endswith(f".{entry}")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(host)
        return getattr(address, "ipv4_mapped", None) or address
    return None
