# Pushing a tag such as v1.2.3 publishes a release. Before the first one, the repository needs the secret NPM_TOKEN,
# which may publish hookonce and @hookonce/*, and PyPI needs this workflow as a trusted publisher of hookonce.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions:
  contents: read
jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    needs: test
    runs-on: ubuntu-24.04
    container:
      image: golang:1.26-bookworm
      options: --privileged # buildah mounts the image that it builds.
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    defaults:
      run: {shell: bash}
    env:
      IMAGE: ghcr.io/hookonce/hookonce
      STORAGE_DRIVER: vfs
      BUILDAH_ISOLATION: chroot
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # GoReleaser reads the tags.
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global safe.directory '*' # The checkout belongs to the runner's user.
      - name: Install the tools
        run: |
          source .ci/install
          tr : '\n' <<<"$PATH" | tac >>"$GITHUB_PATH"
      - name: Build and publish the archives and the .deb packages
        run: goreleaser release --clean
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: packaging/image hookonce
      - run: packaging/clients
      - name: Publish the image
        run: |
          buildah login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$GITHUB_TOKEN"
          for tag in "${GITHUB_REF_NAME#v}" latest; do
            buildah manifest push --all hookonce "docker://$IMAGE:$tag"
          done
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - uses: actions/upload-artifact@v4
        with:
          name: clients
          path: |
            dist/npm
            dist/python

  npm:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      id-token: write # For the provenance.
    steps:
      - uses: actions/download-artifact@v4
        with: {name: clients}
      - uses: actions/setup-node@v4
        with: {node-version: 24, registry-url: "https://registry.npmjs.org"}
      - name: Publish the binaries, and then the package that depends on them
        run: |
          version=${GITHUB_REF_NAME#v}
          for package in ./npm/hookonce-*-"$version".tgz "./npm/hookonce-$version.tgz"; do
            npm publish --access public --provenance "$package"
          done
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}

  pypi:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      id-token: write # For trusted publishing.
    steps:
      - uses: actions/download-artifact@v4
        with: {name: clients}
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: {packages-dir: python}
