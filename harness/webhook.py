"""Admission webhooks on the real API server, for ticker's updates to one namespace's workloads, status included.

Entering returns once the server really calls the webhook, and leaving once it no longer does: a registration takes
effect a moment after it is stored. Other field managers, the test's own included, never reach the webhook.
"""

import base64
import json
import secrets
import ssl
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.waiting import wait_for
from ticker.sandbox.ports import LOOPBACK
from ticker.sandbox.samples import path

INJECTED = "/spec/template/metadata/labels/injected"


class _Webhook:
    collection: str
    group = "apps"
    resources = tuple(kind + part for kind in ("deployments", "statefulsets", "daemonsets") for part in ("", "/status"))

    def __init__(self, cluster, namespace, timeout=30):
        self.reviews = []  # The `request` of each AdmissionReview about a workload.
        self._cluster, self._namespace, self._timeout = cluster, namespace, timeout
        self._name = f"webhook-{secrets.token_hex(4)}"
        self._probes = 0

    def __enter__(self):
        with ExitStack() as cleanup:
            server = cleanup.enter_context(_Server(self._cluster, self._review))
            threading.Thread(target=server.serve_forever, args=[0.02], name=self._name, daemon=True).start()
            cleanup.callback(server.shutdown)
            self._cluster.quiet_api.post(self._registrations(), self._registration(server.server_address[1]))
            cleanup.callback(self._unregister)
            wait_for(self._in_force, what="the webhook to come into force")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _unregister(self):
        self._cluster.quiet_api.delete(f"{self._registrations()}/{self._name}")
        wait_for(lambda: not self._in_force(), what="the webhook to go out of force")

    def _in_force(self):
        """Probe with a dry-run ConfigMap, which needs no Deployment and leaves no trace in the audit log."""
        before = self._probes
        probe = {"metadata": {"name": self._name}}
        self._cluster.quiet_api.post(path("ConfigMap", self._namespace), probe, dryRun="All")
        return self._probes > before

    def _review(self, request):
        if request["operation"] == "CREATE":
            self._probes += 1
            return {"allowed": True}
        self.reviews.append(request)
        return self._decide(request)

    def _registrations(self):
        return f"/apis/admissionregistration.k8s.io/v1/{self.collection}"

    def _registration(self, port):
        ours = (
            f"request.operation == 'CREATE' ? has(request.name) && request.name == '{self._name}'"
            " : has(request.options.fieldManager) && request.options.fieldManager == 'ticker'"
        )
        webhook = {
            "name": f"{self._name}.sandbox.ticker.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
            "timeoutSeconds": self._timeout,
            "clientConfig": {
                "url": f"https://{LOOPBACK}:{port}/",
                "caBundle": base64.b64encode(self._cluster.ca_file.read_bytes()).decode(),
            },
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self._namespace}},
            "rules": [
                {
                    "apiGroups": [self.group],
                    "apiVersions": ["*"],
                    "resources": self.resources,
                    "operations": ["UPDATE"],
                },
                {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]},
            ],
            "matchConditions": [{"name": "ticker-or-probe", "expression": ours}],
        }
        return {"metadata": {"name": self._name}, "webhooks": [webhook]}


class ValidatingWebhook(_Webhook):
    """Allows until told otherwise. The API server gives up on a hung review after `timeout` seconds, with a 500."""

    collection = "validatingwebhookconfigurations"

    def __init__(self, cluster, namespace, *, timeout=30):
        super().__init__(cluster, namespace, timeout)
        self._decided = threading.Event()
        self.allow()

    def allow(self):
        self._answer({"allowed": True})

    def refuse(self, message="refused by policy", code=403):
        self._answer({"allowed": False, "status": {"code": code, "message": message}})

    def hang(self):
        """Hold reviews until `allow` or `refuse`, which then answers them."""
        self._decided.clear()

    def __exit__(self, *details):
        if not self._decided.is_set():
            self.refuse("the webhook is going away")
        super().__exit__(*details)

    def _answer(self, verdict):
        self._verdict = verdict
        self._decided.set()

    def _decide(self, request):
        self._decided.wait()
        return self._verdict


class StrippingWebhook(_Webhook):
    """Removes annotations from the Deployment and from its pod template. Both lists may be reassigned at any time."""

    collection = "mutatingwebhookconfigurations"

    def __init__(self, cluster, namespace, *, annotations=(), template_annotations=()):
        super().__init__(cluster, namespace)
        self.annotations = annotations
        self.template_annotations = template_annotations

    def _decide(self, request):
        deployment = request["object"]
        patch = [
            *_removals("", deployment, self.annotations),
            *_removals("/spec/template", deployment["spec"]["template"], self.template_annotations),
        ]
        return _patched(patch)


class InjectingWebhook(_Webhook):
    """Sets a label of the pod template, or another field, to what `value` gives for the request unless that is None."""

    collection = "mutatingwebhookconfigurations"

    def __init__(self, cluster, namespace, value=lambda _: "yes", *, group="apps", path=INJECTED):
        super().__init__(cluster, namespace)
        self._value, self._path = value, path
        if group != "apps":
            self.group, self.resources = group, ["*"]

    def _decide(self, request):
        value = self._value(request)
        return _patched([] if value is None else [{"op": "add", "path": self._path, "value": value}])


def _patched(patch):
    if not patch:
        return {"allowed": True}
    encoded = base64.b64encode(json.dumps(patch).encode()).decode()
    return {"allowed": True, "patchType": "JSONPatch", "patch": encoded}


def _removals(pointer, owner, keys):
    return [
        {"op": "remove", "path": f"{pointer}/metadata/annotations/{key.replace('/', '~1')}"}
        for key in keys
        if key in owner["metadata"].get("annotations", {})
    ]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # With the default of 5, a burst of patches loses connections and waits a second.

    def __init__(self, cluster, review):
        super().__init__((LOOPBACK, 0), _Handler)
        self.review = review
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*cluster.serving_certificate)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # The API server gave up on a hung review.
            super().handle()

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        body = json.dumps({**review, "response": {"uid": request["uid"], **self.server.review(request)}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
