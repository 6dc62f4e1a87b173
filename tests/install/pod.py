"""Runs an image as a Deployment's pod says, with bubblewrap in place of a kubelet and a container runtime.

It shares the machine's network, so the listeners move to free loopback ports. No cgroup or seccomp profile applies.
"""

import signal
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from harness.running import Controller
from tests.support.programs import require
from ticker.sandbox import samples

_SERVICE_ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount"  # /var/run is a link to /run.


class Pod(Controller):
    """One pod of the installed Deployment `ticker`."""

    def __init__(self, image, cluster, installed, folder):
        require("bwrap")
        folder.mkdir()
        spec = cluster.api.get(samples.path("Deployment", installed.namespace, "ticker"))["spec"]["template"]["spec"]
        (self.container,) = spec["containers"]
        security = spec["securityContext"] | self.container["securityContext"]

        server = urlsplit(cluster.server)
        variables = dict(entry.split("=", 1) for entry in image.config["Env"])
        variables |= {"KUBERNETES_SERVICE_HOST": server.hostname, "KUBERNETES_SERVICE_PORT": str(server.port)}
        variables |= {"HOME": "/", **{entry["name"]: entry["value"] for entry in self.container.get("env", [])}}

        account = {"token": installed.token, "ca.crt": cluster.ca_file.read_text(), "namespace": installed.namespace}
        mounts = {_SERVICE_ACCOUNT: account}
        sources = {volume["name"]: volume["configMap"]["name"] for volume in spec.get("volumes", [])}
        for mount in self.container.get("volumeMounts", []):
            source = samples.path("ConfigMap", installed.namespace, sources[mount["name"]])
            mounts[mount["mountPath"]] = cluster.api.get(source)["data"]

        program = ["bwrap", "--unshare-pid", "--as-pid-1", "--die-with-parent", "--clearenv", "--chdir", "/"]
        program += ["--bind", image.root, "/", "--proc", "/proc", "--dev", "/dev"]
        for number, (target, files) in enumerate(mounts.items()):
            program += ["--perms", "0755", "--dir", target, "--ro-bind", _volume(folder / str(number), files), target]
        program += ["--remount-ro", "/"] if security["readOnlyRootFilesystem"] else []
        for name, value in variables.items():
            program += ["--setenv", name, value]
        program += [*_as_user(image, security), *image.config["Entrypoint"]]
        command, *args = self.container["args"]
        assert command == "run"
        super().__init__(folder / "log", *args, program=program)

    @property
    def main(self):
        """The container's first process."""
        (child,) = psutil.Process(self.process.pid).children()
        return child

    def passes(self, probe):
        return self.probe(self.container[probe]["httpGet"]["path"])

    def stop(self, how=signal.SIGTERM):
        self.main.send_signal(how)
        return self.process.wait(30)  # A pod's default grace period.

    def close(self):
        if self.process.poll() is None:
            with suppress(psutil.NoSuchProcess, ValueError):
                self.main.kill()
        super().close()


def _volume(folder: Path, files):
    folder.mkdir()
    folder.chmod(0o755)
    for name, text in files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o644)
    return folder


def _as_user(image, security):
    """A real change of user. In a user namespace, root's files would seem its own, and hide a wrong permission."""
    user, group = image.config["User"].split(":")
    flags = [f"--reuid={security.get('runAsUser', user)}", f"--regid={security.get('runAsGroup', group)}"]
    flags += ["--bounding-set=-all", "--inh-caps=-all"] if security["capabilities"]["drop"] == ["ALL"] else []
    return ["setpriv", *flags, "--clear-groups", "--pdeathsig=KILL"]
