"""The guard that keeps a stranger's URL away from this machine and its network."""

import ipaddress
import socket

from cdxtally.errors import InputError

_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
_LOCAL_ENDINGS = (".localhost", ".local", ".internal", ".home.arpa")


class RefusedAddress(InputError):
    """A host is, or resolves to, an address that is not public."""

    def __init__(self, host: str) -> None:
        super().__init__(f"{host}: refused, as its address is not public; see --allow-private")
        self.host = host


def is_public(address: str) -> bool:
    """Whether an IP address, given as text, belongs to one machine of the open internet."""
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):
        if inner := parsed.ipv4_mapped or parsed.sixtofour:
            return is_public(str(inner))
        if parsed in _NAT64:
            return is_public(str(ipaddress.IPv4Address(parsed.packed[-4:])))
        if parsed.is_site_local:
            return False
    return parsed.is_global and not (parsed.is_multicast or parsed.is_reserved)


def all_addresses(host: str) -> list[str]:
    """Resolve a name, or an address in any spelling (`2130706433`, `[::1]`), or raise OSError."""
    try:
        answers = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except ValueError as error:  # an empty or overlong label
        raise socket.gaierror(socket.EAI_NONAME, "not a host name") from error
    return list(dict.fromkeys(str(answer[4][0]) for answer in answers))


def public_addresses(host: str) -> list[str]:
    """`all_addresses`, but raises RefusedAddress unless every one is public.

    Connect to what this returns: asked again, a hostile name server may give another answer.
    """
    if f".{host.strip('[]').lower().rstrip('.')}".endswith(_LOCAL_ENDINGS):
        raise RefusedAddress(host)
    if not all(map(is_public, addresses := all_addresses(host))):
        raise RefusedAddress(host)
    return addresses
