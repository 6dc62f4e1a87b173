"""The one place that settles which server ticker talks to, and as whom: by a kubeconfig, else as the pod."""

import base64
import logging
import math
import os
import ssl
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from ticker.kube.connection import exec_plugin, routes, tls
from ticker.kube.connection.kubeconfig import Cluster, Context, Selection, User, locate, select
from ticker.kube.connection.oidc import Oidc
from ticker.kube.errors import Trouble
from ticker.kube.spaced_warning import SpacedWarning
from ticker.kube.threads import started

log = logging.getLogger(__name__)

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
REREAD_AFTER = 60.0
RENEW_AHEAD = 10.0


class Login(Struct, frozen=True):
    """What one request needs to be recognized. A renewal replaces it whole."""

    headers: tuple[tuple[str, str], ...]
    tls: ssl.SSLContext


class _Secrets(Struct):
    """A user's proof of identity, wherever it came from."""

    authorization: str = ""
    certificate_and_key: bytes = b""
    expires: float = math.inf


class Credentials:
    """A server, the way to it, and a login that can be renewed."""

    def __init__(
        self,
        kubeconfig: str | None = None,
        context: str | None = None,
        as_user: str | None = None,
        as_groups: Sequence[str] = (),
    ) -> None:
        """Blocks: it may run an exec plugin."""
        self._as_user, self._as_groups = as_user, tuple(as_groups)
        self._oidc = Oidc()
        self._contexts: dict[object, ssl.SSLContext] = {}
        self._renewal: Future[None] | None = None
        self._next_renewal_at = 0.0
        self._renewal_lock = threading.Lock()
        self._renewal_warning = SpacedWarning(log)
        self._source = f"the kubeconfig {kubeconfig or os.pathsep.join(map(str, locate(None)))}"
        with self._explained():
            self._paths = locate(kubeconfig)
            selection = select(self._paths, context)
            self.in_cluster = selection is None and not kubeconfig and _in_pod()
            if self.in_cluster:
                self._source, selection = "the service account", _service_account()
            elif selection is None and any(map(os.path.exists, self._paths)):
                raise Trouble("it has no current-context; pass --context")
            elif selection is None:
                raise Trouble("there is no such file; pass --kubeconfig or set KUBECONFIG")
            self._selection = selection
            self.namespace = selection.context.namespace or _pod_namespace() or "default"
            self.url = routes.server_url(selection.cluster.server)
            self.server = str(self.url).rstrip("/")
            """For requests only. Its path may be a secret, so messages use `host`."""
            self.host = str(self.url.origin())
            self.proxy = routes.proxy_for(self.url, selection.cluster.proxy_url, os.environ)
            self._log_in()
        if self.url.scheme == "http" and (keys := _login_keys(selection.user)):
            log.warning("The server's URL is not https, so the kubeconfig's %s is not sent.", " or ".join(keys))

    def __str__(self) -> str:
        source = "the pod's service account" if self.in_cluster else f"the context {self._selection.name}"
        user = self._user()
        groups = f" in {', '.join(user.as_groups)}" if user.as_groups else ""
        return f"{source} ({self.host})" + (f" as {user.as_user}{groups}" if user.as_user else "")

    def renew(self) -> Future[None]:
        """Reloads in the background, at most once a second, for all threads: a refresh token may work only once."""
        with self._renewal_lock:
            if self._renewal is None or (self._renewal.done() and time.monotonic() > self._next_renewal_at):
                self._next_renewal_at = time.monotonic() + 1
                self._renewal = started(self._reload_or_warn)
            return self._renewal

    def _reload_or_warn(self) -> None:
        try:
            self.reload()
            self._renewal_warning.reset()
        except Exception as error:
            why = error if isinstance(error, Trouble) else f"an unexpected {type(error).__name__}"
            self._renewal_warning.warn("Could not renew the credentials, and keeps trying: %s", why)

    def reload(self) -> None:
        """Blocks. A failure leaves the old login in place."""
        with self._explained():
            # Skip rereading the kubeconfig for a plugin, whose settings never expire, and a pipe, which is read once.
            if not (self.in_cluster or _runs_plugin(self._selection.user) or any(map(Path.is_fifo, self._paths))):
                # Select by name, so that `kubectl config use-context` cannot give us another cluster's token.
                selection = select(self._paths, self._selection.name)
                if selection is None or selection.cluster.server != self._selection.cluster.server:
                    raise Trouble("its context now names another server; restart ticker to move there")
                self._selection = selection
            self._log_in()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (Trouble, OSError) as error:
            raise Trouble(f"no credentials: cannot use {self._source}: {error}") from None

    def _user(self) -> User:
        user = self._selection.user
        return replace(user, as_user=self._as_user or user.as_user, as_groups=self._as_groups or user.as_groups)

    def _log_in(self) -> None:
        user, cluster = self._user(), self._selection.cluster
        headers = _impersonation(user)
        secrets = self._secrets(user) if self.url.scheme == "https" else _Secrets()
        headers += [("Authorization", secrets.authorization)] if secrets.authorization else []
        if not all(value.isprintable() for _, value in headers):
            raise Trouble("its token, or a name to act as, has a line break or another control character")
        # The same context for the same certificates, since a new one means new connections.
        pems = tls.authority_of(cluster), secrets.certificate_and_key
        basis = pems, cluster.insecure_skip_tls_verify, cluster.tls_server_name
        self._contexts = {basis: self._contexts.get(basis) or tls.context_for(cluster, *pems)}
        self.login = Login(tuple(headers), self._contexts[basis])
        now = time.time()
        due = secrets.expires - min(RENEW_AHEAD, (secrets.expires - now) / 2)
        self.fresh_until = max(now + 1, due if _runs_plugin(user) else min(due, now + REREAD_AFTER))

    def _secrets(self, user: User) -> _Secrets:
        if user.exec and _runs_plugin(user):
            issued = exec_plugin.run(user.exec, self._selection.cluster)
            return _Secrets(
                _bearer(issued.token or ""),
                f"{issued.client_certificate_data or ''}\n{issued.client_key_data or ''}".strip().encode(),
                issued.expiration_timestamp.timestamp() if issued.expiration_timestamp else math.inf,
            )
        certificate = tls.read_pem("client-certificate", user.client_certificate, user.client_certificate_data)
        key = tls.read_pem("client-key", user.client_key, user.client_key_data)
        secrets = _Secrets(_bearer(_token(user)), (certificate + b"\n" + key).strip())
        if user.username:
            secrets.authorization = "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        elif user.auth_provider and not secrets.authorization:
            token, secrets.expires = self._oidc.token(self._selection, user.auth_provider.config)
            secrets.authorization = _bearer(token)
        return secrets


def _login_keys(user: User) -> list[str]:
    """The ways to log in that this user has."""
    ways = {
        "token": user.token or user.token_file,
        "username": user.username,
        "client-certificate": user.client_certificate or user.client_certificate_data,
        "exec": user.exec,
        "auth-provider": user.auth_provider,
    }
    return [key for key, value in ways.items() if value]


def _runs_plugin(user: User) -> bool:
    """kubectl runs an exec plugin only if the user has no other way to log in."""
    return _login_keys(user) == ["exec"]


def _bearer(token: str) -> str:
    return token and f"Bearer {token.strip()}"


def _token(user: User) -> str:
    """The file wins, and `token` stands in while the file cannot be read."""
    if not user.token_file:
        return user.token
    try:
        token, why = Path(user.token_file).read_text(errors="replace").strip(), "it is empty"
    except OSError as error:
        token, why = "", str(error.strerror)
    if not token and not user.token:
        raise Trouble(f"its tokenFile cannot be read: {why}")
    return token or user.token


def _impersonation(user: User) -> list[tuple[str, str]]:
    headers = [("Impersonate-Group", group) for group in user.as_groups]
    headers += [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if headers and not user.as_user:
        raise Trouble("as-groups, as-uid, as-user-extra and --as-group need a user to act as; set as, or pass --as")
    return [("Impersonate-User", user.as_user), *headers] if user.as_user else []


def _in_pod() -> bool:
    variables = (os.environ.get(f"KUBERNETES_SERVICE_{name}") for name in ("HOST", "PORT"))
    return all(variables) and os.path.isfile(SERVICE_ACCOUNT / "token")


def _pod_namespace() -> str:
    with suppress(OSError):
        if _in_pod():
            return os.environ.get("POD_NAMESPACE") or (SERVICE_ACCOUNT / "namespace").read_text().strip()
    return ""


def _service_account() -> Selection:
    # Imported here, since outside a pod it would cost every command a tenth of a second.
    from kubernetes.client import Configuration
    from kubernetes.config import ConfigException
    from kubernetes.config.incluster_config import InClusterConfigLoader

    token, loaded = str(SERVICE_ACCOUNT / "token"), Configuration()
    try:
        InClusterConfigLoader(token, str(SERVICE_ACCOUNT / "ca.crt")).load_and_set(loaded)
    except ConfigException as error:
        raise Trouble(str(error)) from None
    cluster = Cluster(server=loaded.host, certificate_authority=loaded.ssl_ca_cert)
    return Selection("", Context(), cluster, User(token_file=token))
