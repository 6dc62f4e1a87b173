"""The `oidc` auth-provider: an ID token in the kubeconfig, which the kubernetes library renews once it has expired."""

import base64
import functools
import logging
import ssl
import time

from ticker.core.values.json_text import parse_json
from ticker.core.values.text import quote
from ticker.kube.connection.kubeconfig import Selection, save_provider
from ticker.kube.errors import Trouble
from ticker.kube.threads import started

log = logging.getLogger(__name__)

PATIENCE = 30.0
_REQUIRED = ("idp-issuer-url", "client-id")
_TOKENS = ("id-token", "refresh-token")
# kubectl, too, uses extra-scopes for nothing: a renewal keeps the scopes of the first login.
_OPTIONAL = ("client-secret", "idp-certificate-authority", "idp-certificate-authority-data", "extra-scopes")
_EXPIRED = "e30.eyJleHAiOjF9.x"
"""A token that expired in 1970. The library renews only when it is shown an expired one."""


class Oidc:
    """One user's ID token, through its renewals."""

    def __init__(self) -> None:
        self._unsaved: dict[str, dict[str, str]] = {}
        """Renewed tokens that could not be written back, by the refresh token that the file still holds."""

    def token(self, selection: Selection, keys: dict[str, str]) -> tuple[str, float]:
        """The token, and when it expires."""
        if unknown := sorted(keys.keys() - {*_REQUIRED, *_TOKENS, *_OPTIONAL}):
            raise Trouble(f"its auth-provider has the key {quote(unknown[0])}, which ticker does not know")
        if not all(keys.get(key) for key in _REQUIRED):
            raise Trouble(f"its auth-provider needs {' and '.join(_REQUIRED)}")
        stored = keys.get("refresh-token", "")
        keys = {key: value for key, value in keys.items() if value} | self._unsaved.get(stored, {})
        if _expiry(keys.get("id-token", "")) <= time.time() + 10:
            if not stored:
                raise Trouble("its auth-provider has no valid id-token, and no refresh-token; log in again")
            try:
                # The library has no timeout. An answer that comes late is still saved.
                keys = started(functools.partial(self._renew_and_save, selection, stored, keys)).result(PATIENCE)
            except TimeoutError:
                raise Trouble(f"its auth-provider's issuer did not answer within {PATIENCE:.0f}s") from None
        return keys["id-token"], _expiry(keys["id-token"])

    def _renew_and_save(self, selection: Selection, stored: str, keys: dict[str, str]) -> dict[str, str]:
        """The issuer may accept each refresh token only once, and kubectl needs the next one too."""
        keys = _renew(keys)
        try:
            save_provider(selection, keys)
        except (OSError, LookupError):
            log.warning("Could not save the renewed OIDC tokens in %s.", selection.user_file)
            self._unsaved = {stored: keys}
        return keys


def _expiry(token: str) -> float:
    try:
        claims = parse_json(base64.urlsafe_b64decode(token.split(".")[1] + "=="), dict) or {}
        return float(claims["exp"])
    except (ValueError, LookupError, TypeError):
        return 0.0


def _renew(keys: dict[str, str]) -> dict[str, str]:
    import requests.utils
    from kubernetes.client import Configuration
    from kubernetes.config.kube_config import KubeConfigLoader

    # Given no authority, the library would not check the issuer's certificate at all.
    system = ssl.get_default_verify_paths().cafile or requests.utils.DEFAULT_CA_BUNDLE_PATH
    keys = {"client-secret": "", "idp-certificate-authority": system, **keys, "id-token": _EXPIRED}
    keys["idp-issuer-url"] = keys["idp-issuer-url"].rstrip("/")
    document = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {}}],
        "users": [{"name": "only", "user": {"auth-provider": {"name": "oidc", "config": keys}}}],
    }
    why = "the issuer refused"
    try:
        KubeConfigLoader(document, "only").load_and_set(Configuration())
    except Exception as error:
        why = type(error).__name__  # Its text may quote a URL, or the issuer's reply.
    if keys["id-token"] == _EXPIRED:
        raise Trouble(f"its auth-provider could not renew the id-token ({why}); log in again")
    return {key: keys[key] for key in _TOKENS}
