name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write # The release and its files.
      packages: write # The image and the chart.
      id-token: write # Signing with no key.
    env:
      TAG: ${{ github.ref_name }}
      SOURCE: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: make check-tag
      - name: Name the packages after the owner, in the lower case that a registry needs
        run: |
          owner=${GITHUB_REPOSITORY_OWNER,,}
          printf '%s\n' "IMAGE=ghcr.io/$owner/ticker" "CHARTS=ghcr.io/$owner/charts" >> "$GITHUB_ENV"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: sigstore/cosign-installer@v3
      # Helm and cosign read Docker's login too.
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - run: make publish-image
      - run: make publish
        env:
          GH_TOKEN: ${{ github.token }}
