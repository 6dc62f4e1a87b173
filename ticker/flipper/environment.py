"""The parts of a config that come from the controller's environment. No error quotes them."""

import os

from msgspec.structs import replace

from ticker.config.problems import Path, Problem, Refused
from ticker.config.values import parse_url
from ticker.core.policy.settings import Config, Endpoint, Headers
from ticker.core.values.text import Invalid


def with_environment(config: Config) -> Config:
    alerts = config.alerts and replace(config.alerts, headers=_headers(config.alerts.headers_from_env, ("alerts",)))
    endpoints = (_endpoint(each, ("notifications", index)) for index, each in enumerate(config.notifications))
    return replace(config, alerts=alerts, notifications=tuple(endpoints))


def _endpoint(endpoint: Endpoint, path: Path) -> Endpoint:
    try:
        url = parse_url(os.environ.get(endpoint.url_from_env, "")) if endpoint.url_from_env else endpoint.url
    except Invalid:
        message = f"the variable {endpoint.url_from_env} is not set to an http or https URL"
        raise Refused([Problem(message, path=(*path, "urlFromEnv"))]) from None
    return replace(endpoint, url=url, headers=_headers(endpoint.headers_from_env, path))


def _headers(variables: Headers, path: Path) -> Headers:
    """A value from a Secret often ends in a newline."""
    found = tuple((name, os.environ.get(variable, "").strip()) for name, variable in variables)
    for (_, variable), (_, value) in zip(variables, found, strict=True):
        if not (value and value.isascii() and value.isprintable()):
            message = f"the variable {variable} is not set to one line of ASCII text"
            raise Refused([Problem(message, path=(*path, "headersFromEnv"))])
    return found
