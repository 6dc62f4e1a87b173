"""A program that prints the server of a pod's service account, or exits with why there is none.

It runs as a process of its own, because the kubernetes library would hold 11 MiB for as long as ticker runs.
"""

import sys

from kubernetes.client import Configuration
from kubernetes.config import ConfigException, incluster_config

if __name__ == "__main__":
    token_file, authority_file = sys.argv[1:]
    try:
        incluster_config.InClusterConfigLoader(token_file, authority_file).load_and_set(loaded := Configuration())
    except ConfigException as error:
        sys.exit(str(error))
    sys.stdout.write(loaded.host)
