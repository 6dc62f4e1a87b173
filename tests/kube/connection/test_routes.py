"""Which servers NO_PROXY exempts. Nothing here connects."""

import pytest

from ticker.kube.connection.routes import proxy_for, server_url


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "proxied"),
    [
        ("", "localhost 127.9.9.9:6443 [::1] [::ffff:127.0.0.1]", "a.test a.test. 10.0.0.1 a.localhost"),
        ("x.test,*", "a.test 10.0.0.1", ""),
        ("a.test", "a.test b.a.test:6443 A.TEST", "ba.test a.test.b"),
        (".a.test", "b.a.test", "a.test"),
        ("*.a.test", "c.b.a.test", "a.test"),
        (" ,B.test , c.test,", "b.test c.test", "a.test"),
        ("a.test b.test", "", "a.test b.test"),
        ("a.test:443,b.test:6443", "a.test b.test:6443", "a.test:6443 b.test"),
        ("10.96.0.1,10.0.0.2:6443", "10.96.0.1:1 10.0.0.2:6443", "10.96.0.10 10.0.0.2"),
        ("10.96.0.1/12,fd00::/8", "10.100.0.1 [fd00::1]:6443", "10.112.0.1 [fe00::1] a.test"),
        ("fd00:0::1,[fd00::2]:6443", "[fd00::1] [fd00::2]:6443", "[fd00::2]"),
        (".0.1,10.*,10.0.0.0/99,https://a.test,:443", "", "10.0.0.1 a.test"),
    ],
)
def test_no_proxy(no_proxy, exempt, proxied):
    for name in ("NO_PROXY", "no_proxy"):
        variables, hosts = {"HTTPS_PROXY": "proxy.test:3128", name: no_proxy}, f"{exempt} {proxied}".split()
        assert [h for h in hosts if not proxy_for(server_url(f"https://{h}"), "", variables)] == exempt.split()


def test_a_plain_server_takes_http_proxy():
    variables = {"HTTPS_PROXY": "one.test", "HTTP_PROXY": "", "http_proxy": "socks5h://two.test"}
    assert proxy_for(server_url("a.test:8001"), "", variables).host == "two.test"
