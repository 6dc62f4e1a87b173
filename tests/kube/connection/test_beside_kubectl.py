"""The real kubectl and ticker, given the same files, variables and flags, reach the same server, user and namespace."""

import json
import os
import subprocess
from typing import NamedTuple

import pytest
import yaml

from tests.kube.connection.estate import EVERYWHERE, V1, config, credential, plugin
from tests.kube.connection.network import MADE_UP, PREFIX
from ticker.kube.errors import Trouble


class Row(NamedTuple):
    """What is expected, and the inputs. Files are written to the working folder, and KUBECONFIG defaults to `a`."""

    expected: str
    a: object = None
    files: dict = {}  # noqa: RUF012
    env: dict = {}  # noqa: RUF012
    flags: str = ""


ALICE, BOB, CAROL = (f"{name} in default" for name in ("alice", "bob", "carol"))
GATEWAY = {"server": "https://@gateway@"}
FAR = {"server": f"https://{MADE_UP}:@gateway-port@"}
NEAR = {"server": f"https://{EVERYWHERE}:@gateway-port@"}
NO_CA = {"certificate-authority": None}
TOKEN = {"token": "@alice@"}
CERTIFICATE = {"client-certificate": "@carol.crt@", "client-key": "@carol.key@"}
STAGING = config(context={"namespace": "one"}, name="staging")
PROD = config(GATEWAY, {"token": "@bob@"}, {"namespace": "two"}, name="prod")
BOTH = {"KUBECONFIG": "a:b"}
PROXY = {"HTTPS_PROXY": "http://@proxy@"}
LOGIN = "bob:SECRET%2Fpw"
AS_BOB = f"echo '{credential(token='@bob@')}'"
OIDC = {"idp-issuer-url": "https://@issuer@", "client-id": "ticker", "idp-certificate-authority": "@bundle@"}
TEXT = yaml.safe_dump(config())


def oidc(keys):
    return {"auth-provider": {"name": "oidc", "config": {**OIDC, **keys}}}


def only(document, *keys):
    return {key: document[key] for key in keys}


SAME = {
    "the first current context": Row("alice in one", STAGING, {"b": PROD}, BOTH),
    "the other order": Row("bob in two via gateway", PROD, {"b": STAGING}, BOTH),
    "an empty current context": Row("bob in two via gateway", {**STAGING, "current-context": ""}, {"b": PROD}, BOTH),
    "--context": Row("bob in two via gateway", STAGING, {"b": PROD}, BOTH, "--context=prod"),
    "the first of each name, whole": Row(
        ALICE, config(), {"b": config(GATEWAY, {"token": "@bob@", "as": "x"}, {"namespace": "two"})}, BOTH
    ),
    "parts from several files": Row("bob in two via gateway", only(PROD, "users", "contexts"), {"b": PROD}, BOTH),
    "empty and missing entries": Row(ALICE, config(), {"empty": ""}, {"KUBECONFIG": ":absent:empty::a:a:"}),
    "a tilde is not expanded": Row("alice in one", PROD, {"b": STAGING}, {"KUBECONFIG": "~/a:b"}),
    "the home folder": Row(ALICE, None, {".kube/config": config()}, {"KUBECONFIG": ""}),
    "--kubeconfig alone counts": Row("alice in one", PROD, {"b": STAGING}, flags="--kubeconfig=b"),
    "paths relative to their own file": Row(
        CAROL,
        files={
            "x/a": only(config({"certificate-authority": "ca"}), "clusters"),
            "x/ca": "@bundle-pem@",
            "y/b": config(user={"client-certificate": "../z/pem", "client-key": "./key"}),
            "y/key": "@carol-pem@",
            "z/pem": "@carol-pem@",
        },
        env={"KUBECONFIG": "x/a:y/b"},
    ),
    "a byte order mark and CRLF": Row(ALICE, (TEXT.replace("\n", "\r\n"), "utf-8-sig")),
    "UTF-16": Row(ALICE, (TEXT, "utf-16")),
    "JSON with tabs": Row(ALICE, json.dumps(config(), indent="\t")),
    "nulls": Row(
        ALICE,
        TEXT.replace("    token:", "    exec: null\n    as:\n    token:") + "preferences:\n",
        {"b": "clusters: null\nusers:\ncontexts: ~\ncurrent-context:\n"},
        BOTH,
    ),
    "a second document": Row(ALICE, f"---\n{TEXT}---\ncurrent-context: other\n"),
    "a name like a date": Row(ALICE, TEXT.replace("main", "2027-01-04")),
    "extensions": Row(ALICE, config({"extensions": [{"name": "x", "extension": {}}], "disable-compression": True})),
    "a fault in an unused entry": Row(ALICE, config(), {"b": config({"sever": "x"}, name="other")}, BOTH),
    "tokenFile": Row(BOB, None, {"x/a": config(user={"tokenFile": "t"}), "x/t": "@bob@\n"}, {"KUBECONFIG": "x/a"}),
    "tokenFile beside token": Row(BOB, config(user={**TOKEN, "tokenFile": "t"}), {"t": "@bob@"}),
    "token beside a missing tokenFile": Row(ALICE, config(user={**TOKEN, "tokenFile": "absent"})),
    "basic auth": Row(f"{BOB} via gateway", config(GATEWAY, {"username": "bob", "password": "SECRET/pw"})),
    "certificates as data": Row(
        CAROL,
        config(
            {**NO_CA, "certificate-authority-data": "@bundle-data@"},
            {"client-certificate-data": "@carol-data@", "client-key-data": "@carol-key-data@"},
        ),
    ),
    "a certificate and a token": Row(CAROL, config(user={**CERTIFICATE, **TOKEN})),
    "as": Row("viewer in default", config(user={**TOKEN, "as": "viewer"})),
    "all the as keys": Row(
        "zoë in default",
        config(
            user={**TOKEN, "as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"a.b/c%": ["1", "2"]}}
        ),
    ),
    "--as and --as-group": Row("x in default", config(), flags="--as=x --as-group=a --as-group=b,c"),
    "--as keeps as-groups": Row("x in default", config(user={**TOKEN, "as": "v", "as-groups": ["a"]}), flags="--as=x"),
    "--as-group replaces as-groups": Row(
        "v in default", config(user={**TOKEN, "as": "v", "as-groups": ["a"]}), flags="--as-group=b"
    ),
    "only an intermediate": Row(f"{ALICE} via gateway", config({**GATEWAY, "certificate-authority": "@middle@"})),
    "the system's authorities": Row(ALICE, config(NO_CA), env={"SSL_CERT_FILE": "@bundle@"}),
    "tls-server-name": Row(ALICE, config({"server": f"https://{EVERYWHERE}:@port@", "tls-server-name": "localhost"})),
    "insecure-skip-tls-verify": Row(ALICE, config({**NO_CA, "insecure-skip-tls-verify": True})),
    "a path prefix": Row(f"{ALICE} via gateway", config({"server": f"https://@gateway@{PREFIX}/?q=1"})),
    "http carries no token": Row(f"{BOB} via plain", config({"server": "http://@plain@"})),
    "no scheme is http": Row(f"{BOB} via plain", config({"server": "@plain@"})),
    "http carries as": Row("v in default via plain", config({"server": "http://@plain@"}, {"as": "v"})),
    "an http proxy-url": Row(f"{ALICE} via gateway and proxy", config({**FAR, "proxy-url": "http://@proxy@"})),
    "an https proxy-url": Row(
        f"{ALICE} via gateway and tls-proxy", config({**FAR, "proxy-url": "https://@tls-proxy@"})
    ),
    "a socks5 proxy-url": Row(f"{ALICE} via gateway and proxy", config({**FAR, "proxy-url": "socks5://@proxy@"})),
    **{
        f"{scheme} with a password, a certificate and tls-server-name": Row(
            f"{CAROL} via proxy and password",
            config(
                {
                    "server": f"https://{MADE_UP}:@port@",
                    "tls-server-name": "localhost",
                    "proxy-url": f"{scheme}://{LOGIN}@@proxy@",
                },
                CERTIFICATE,
            ),
        )
        for scheme in ("http", "socks5")
    },
    "proxy-url has no exemptions": Row(
        f"{ALICE} via proxy", config({"proxy-url": "http://@proxy@"}), env={"NO_PROXY": "*", "HTTPS_PROXY": "@closed@"}
    ),
    "HTTPS_PROXY": Row(f"{ALICE} via gateway and proxy", config(FAR), env={**PROXY, "https_proxy": "@closed@"}),
    "https_proxy with no scheme": Row(f"{ALICE} via gateway and proxy", config(FAR), env={"https_proxy": "@proxy@"}),
    "other proxy variables": Row(
        f"{ALICE} via gateway", config(NEAR), env={"HTTP_PROXY": "@proxy@", "ALL_PROXY": "@proxy@"}
    ),
    "loopback is exempt": Row(ALICE, config(), env=PROXY),
    **{
        f"NO_PROXY={entry}": Row(f"{ALICE} via {via}", config(NEAR), env={**PROXY, "NO_PROXY": entry})
        for entry, via in {
            f"x.test, {EVERYWHERE}": "gateway",
            f"{EVERYWHERE}/8": "gateway",
            f"{EVERYWHERE}:@gateway-port@": "gateway",
            f"{EVERYWHERE}:1": "gateway and proxy",
        }.items()
    },
    "a plugin's env": Row(BOB, config(user=plugin('echo "$OUT"', env=[{"name": "OUT", "value": AS_BOB[6:-1]}]))),
    "a relative plugin": Row(
        BOB,
        files={"x/a": config(user=plugin("", command="./login")), "x/login": f"#!/bin/sh\n{AS_BOB}"},
        env={"KUBECONFIG": "x/a"},
    ),
    "a v1beta1 plugin": Row(
        BOB,
        config(user=plugin(AS_BOB.replace(V1, V1 + "beta1"), apiVersion=V1 + "beta1", interactiveMode=None, env=None)),
    ),
    "a plugin's certificate": Row(CAROL, config(user=plugin("cat out")), {"out": "@carol-credential@"}),
    "a token beside a plugin": Row(ALICE, config(user={**TOKEN, **plugin("exit 1")})),
    "a certificate beside a plugin": Row(CAROL, config(user={**CERTIFICATE, **plugin("exit 1")})),
    "a valid id-token": Row(ALICE, config(user=oidc({"id-token": "@alice@"}))),
    "a renewed id-token": Row(f"{BOB} via issuer", config(user=oidc({"refresh-token": "first"}))),
}

BOTH_REFUSE = {
    "no kubeconfig": Row("there is no such file"),
    "a missing --kubeconfig": Row("absent: there is no such file", config(), flags="--kubeconfig=absent"),
    "a list in --kubeconfig": Row("there is no such file", config(), flags="--kubeconfig=a:a"),
    "no current context": Row("no current-context", only(config(), "clusters", "users", "contexts")),
    "an unknown context": Row('no context named "x"', config(), flags="--context=x"),
    "an unknown cluster": Row('no cluster named "x"', config(context={"cluster": "x"})),
    "an unknown user": Row('no user named "x"', config(context={"user": "x"})),
    "a broken second file": Row("b is not valid YAML", config(), {"b": "users: [token: SECRET: x"}, BOTH),
    "a name twice": Row('"main" twice', config(users=config()["users"] * 2)),
    "a wrong type": Row("as-groups", config(user={**TOKEN, "as": "v", "as-groups": "SECRET"})),
    "a wrong kind": Row("kind", config(kind="SECRET")),
    "two authorities": Row("both certificate-authority", config({"certificate-authority-data": "@bundle-data@"})),
    "an authority, and insecure": Row("both insecure", config({"insecure-skip-tls-verify": True})),
    "a missing authority": Row("certificate-authority cannot be read", config({"certificate-authority": "absent"})),
    "a bad authority": Row("not a bundle", config({"certificate-authority": "ca"}), {"ca": "SECRET"}),
    "another authority": Row("certificate verify failed", config({"certificate-authority": "@middle@"})),
    "another tls-server-name": Row("mismatch", config({"tls-server-name": "other.test"})),
    "a missing tokenFile": Row("tokenFile cannot be read", config(user={"tokenFile": "SECRET"})),
    "a token of two lines": Row("line break", config(user={"token": "SECRET\nSECRET"})),
    "a token and a password": Row("both a token", config(user={**TOKEN, "username": "u", "password": "SECRET"})),
    "a certificate with no key": Row("client-key", config(user={"client-certificate": "@carol.crt@"})),
    "a bad key": Row("PEM pair", config(user={**CERTIFICATE, "client-key": "k"}), {"k": "SECRET"}),
    "groups with no user": Row("need a user", config(), flags="--as-group=a"),
    "a closed port": Row("connection refused", config({"server": f"https://@closed@{PREFIX}"})),
    "a proxy password that is not ASCII": Row("not ASCII", config({"proxy-url": "http://x:SECRET€@@proxy@"})),
    "a proxy of another kind": Row("proxy-url is not a valid", config({"proxy-url": f"ftp://{LOGIN}@@proxy@"})),
    **{
        f"{scheme} proxy, {why}": Row(
            "through the proxy", config({"proxy-url": f"{scheme}://x:SECRET@@{stop}@/SECRET"})
        )
        for scheme in ("http", "socks5")
        for why, stop in (("closed", "closed"), ("wrong password", "proxy"))
    },
    "a missing plugin": Row("Try apt.", config(user=plugin("", command="absent", installHint="Try\napt."))),
    "a plugin that fails": Row("exited with code 3", config(user=plugin("echo SECRET; exit 3"))),
    "a plugin that prints text": Row("did not print an ExecCredential", config(user=plugin("echo SECRET"))),
    "a plugin that prints no token": Row("neither a token", config(user=plugin(f"echo '{credential()}'"))),
    "a plugin of another version": Row("another apiVersion", config(user=plugin(AS_BOB, apiVersion=V1 + "beta1"))),
    "a plugin of an old version": Row(
        "must have the apiVersion", config(user=plugin(AS_BOB, apiVersion=V1 + "alpha1"))
    ),
    "a plugin that needs a terminal": Row("not a terminal", config(user=plugin(AS_BOB, interactiveMode="Always"))),
    "a removed auth-provider": Row('"gcp" is not supported', config(user={"auth-provider": {"name": "gcp"}})),
    "a refused refresh token": Row("could not renew", config(user=oidc({"refresh-token": "SECRET"}))),
    "an issuer of no known authority": Row(
        "could not renew", config(user=oidc({"refresh-token": "first", "idp-certificate-authority": ""}))
    ),
}

ONLY_TICKER_REFUSES = {
    "a misspelt key": Row('the key "As"', config(user={**TOKEN, "As": "viewer"})),
    "a key beside the name": Row('the key "as"', TEXT.replace("  user:\n", "  as: viewer\n  user:\n")),
    "a key with no space after it": Row('the key "password"', config(user={**TOKEN, "password:SECRET": "x"})),
    "a key with no certificate": Row("client-certificate", config(user={**TOKEN, "client-key": "@carol.key@"})),
    "a password in the server": Row("password in the URL", config({"server": f"https://{LOGIN}@@gateway@"})),
    "a proxy variable that is no URL": Row("HTTPS_PROXY is not", config(NEAR), env={"HTTPS_PROXY": "http://[SECRET%"}),
}


@pytest.fixture
def run(estate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(client, row):
        for name, content in {"a": row.a, **row.files}.items():
            if content is not None:
                estate.write(tmp_path / name, content)
        variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "KUBECONFIG": "a", **row.env}
        return client(row.flags.split(), {name: estate.fill(value) for name, value in variables.items()})

    return run


def rows(table):
    return pytest.mark.parametrize("row", table.values(), ids=table)


def assert_refused(run, estate, row):
    with pytest.raises(Trouble) as refusal:
        run(estate.ticker, row)
    assert row.expected in str(refusal.value)
    assert "SECRET" not in str(refusal.value)


@rows(SAME)
def test_both_reach_the_same(run, estate, row):
    reached = run(estate.kubectl, row)
    assert reached.brief == row.expected
    assert run(estate.ticker, row) == reached


@rows(BOTH_REFUSE)
def test_both_refuse(run, estate, row):
    with pytest.raises(subprocess.CalledProcessError):
        run(estate.kubectl, row)
    assert_refused(run, estate, row)


@rows(ONLY_TICKER_REFUSES)
def test_ticker_refuses_what_kubectl_passes_over(run, estate, row):
    assert run(estate.kubectl, row).namespace == "default"
    assert_refused(run, estate, row)


@pytest.mark.parametrize("provide", [True, False])
def test_a_plugin_is_told_the_same(run, estate, tmp_path, provide):
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}]
    cluster = {"tls-server-name": "localhost", "proxy-url": "http://@proxy@", "extensions": extensions}
    script = f"printenv KUBERNETES_EXEC_INFO > told; {AS_BOB}"
    row, told = Row("", config(cluster, plugin(script, provideClusterInfo=provide, interactiveMode="IfAvailable"))), []
    for client in (estate.kubectl, estate.ticker):
        run(client, row)
        told.append(json.loads((tmp_path / "told").read_text()))
        (tmp_path / "told").unlink()
    assert told[0] == told[1]
    assert ("cluster" in told[1]["spec"]) == provide


def test_renewed_oidc_tokens_are_saved_where_kubectl_finds_them(run, estate, tmp_path):
    run(estate.ticker, SAME["a renewed id-token"])
    saved = yaml.safe_load((tmp_path / "a").read_text())["users"][0]["user"]["auth-provider"]["config"]
    assert saved.keys() == {*OIDC, "id-token", "refresh-token"}
    assert (saved["refresh-token"], (tmp_path / "a").stat().st_mode & 0o777) == ("second", 0o700)
    assert run(estate.kubectl, Row("")).brief == BOB
