import platform
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ticker.sandbox import binaries
from ticker.sandbox.binaries import PROGRAMS, SandboxError, control_plane


def fill(folder, programs):
    folder.mkdir(parents=True, exist_ok=True)
    for program in programs:
        (folder / program).write_text("#!/bin/sh\necho Kubernetes v1.31.2\n")
        (folder / program).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def installs(tmp_path, monkeypatch):
    """The names that were installed, into an empty cache and with no download."""
    names = []

    def install(name, prefix, specs, lock):
        names.append(name)
        fill(prefix / "bin", PROGRAMS)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    monkeypatch.delenv("TICKER_SANDBOX_KUBERNETES", raising=False)
    monkeypatch.setattr(binaries, "_install", install)
    return names


def test_concurrent_first_uses_install_once(installs, monkeypatch):
    monkeypatch.setenv("TICKER_SANDBOX_KUBERNETES", "1.30")
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(control_plane, [None] * 4))) == 1
    assert installs == ["kubernetes-1.30"]


def test_an_interrupted_install_is_done_again(installs, tmp_path):
    folder = fill(tmp_path / "cache/ticker/sandbox/kubernetes-1.30/bin", [*PROGRAMS, "leftover"])
    assert control_plane("1.30") == folder
    assert installs
    assert not (folder / "leftover").exists()


def test_a_cache_without_the_scheduler_is_completed(installs):
    (control_plane("1.30") / "kube-scheduler").unlink()
    assert (control_plane("1.30") / "kube-scheduler").exists()
    assert len(installs) == 2


def test_assets_without_a_scheduler_are_told_so_when_none_can_be_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(fill(tmp_path / "assets", set(PROGRAMS) - {"kube-scheduler"})))
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(SandboxError, match=r"KUBEBUILDER_ASSETS \(.*assets\) lacks kube-scheduler, and "):
        control_plane()


def test_complete_assets_are_used_as_they_are(installs, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(fill(tmp_path / "assets", PROGRAMS)))
    assert control_plane() == tmp_path / "assets"
    assert not installs


def test_envtest_assets_get_a_controller_manager_and_a_scheduler_of_their_version(installs, tmp_path, monkeypatch):
    assets = fill(tmp_path / "assets", ["etcd", "kube-apiserver", "kubectl"])
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(assets))
    folder = control_plane()
    assert (folder / "kube-apiserver").samefile(assets / "kube-apiserver")
    assert (folder / "kube-controller-manager").exists()
    assert (folder / "kube-scheduler").exists()
    assert not (assets / "kube-controller-manager").exists()
    assert installs == ["kubernetes-1.31"]


def test_assets_that_hold_nothing_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path / "typo"))
    with pytest.raises(SandboxError, match="typo, which holds none of etcd"):
        control_plane()


def test_a_platform_without_binaries_is_told_what_to_do(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(SandboxError, match=r"for Windows: .* WSL 2"):
        control_plane()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(SandboxError, match=r"pip install '\.\[sandbox\]'"):
        control_plane()


def test_a_malformed_version_is_refused():
    with pytest.raises(SandboxError, match="'latest' is not a Kubernetes version"):
        control_plane("latest")
