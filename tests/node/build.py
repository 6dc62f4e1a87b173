"""A script that fetches and builds all that the tests need, since they have no network."""

from concurrent.futures import ThreadPoolExecutor

from tests.node import images, system
from ticker.sandbox.binaries import control_plane
from tools.manifests import helm


def main():
    with ThreadPoolExecutor() as pool:
        ticker_image = pool.submit(images.build_ticker)
        control_plane()
        helm("version")
        system.build()
        images.build_busybox()
        ticker_image.result()


if __name__ == "__main__":
    main()
