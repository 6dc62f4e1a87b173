"""Who talks to the sandbox's API server, as the audit log names them. All have full rights.

They log in with bearer tokens, not client certificates, because a token passes through a TLS proxy.
"""

import secrets
from pathlib import Path

ADMIN = "sandbox-admin"
CONTROLLER_MANAGER = "system:kube-controller-manager"
SCHEDULER = "system:kube-scheduler"
SANDBOX = "system:sandbox"  # The kubelet's stand-in, and the sandbox's own probes.


def write_tokens(path: Path) -> dict[str, str]:
    """Write the API server's token file, and return each user's token."""
    tokens = {user: secrets.token_hex(24) for user in (ADMIN, CONTROLLER_MANAGER, SCHEDULER, SANDBOX)}
    path.write_text("".join(f"{token},{user},{user},system:masters\n" for user, token in tokens.items()))
    return tokens
