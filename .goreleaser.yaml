# The binaries, archives and .deb packages of a release. To build them into dist/ and publish nothing:
#
#   goreleaser release --snapshot --clean
#
# packaging/image and packaging/clients then make the image and the clients from dist/.
version: 2
project_name: hookonce

builds:
  - main: ./cmd/hookonce
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    env:
      - CGO_ENABLED=0
      - GOWORK=off # The tests' module must not change the version of any dependency.
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/hookonce/hookonce/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [LICENSE, README.md, CHANGELOG.md, docs]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Arch }}"
    section: web
    maintainer: The Hookonce authors
    license: MIT
    description: |-
      Webhook inbox that accepts each event once and sees its work through
      It verifies a delivery, records its key and its work in one commit, answers,
      and then saves files, calls a backend or sends email, with retries.
    dependencies: [adduser, ca-certificates]
    contents:
      - {src: packaging/hookonce.service, dst: /lib/systemd/system/hookonce.service, file_info: {mode: 0644}}
      - {src: packaging/hookonce.yaml, dst: /etc/hookonce/hookonce.yaml, type: config|noreplace, file_info: {mode: 0644}}
      - {src: LICENSE, dst: /usr/share/doc/hookonce/copyright, file_info: {mode: 0644}}
      - {src: README.md, dst: /usr/share/doc/hookonce/README.md, file_info: {mode: 0644}}
      - {src: docs, dst: /usr/share/doc/hookonce/docs, type: tree}
    scripts:
      postinstall: packaging/postinst
      preremove: packaging/prerm
      postremove: packaging/postrm

checksum:
  name_template: SHA256SUMS

snapshot:
  version_template: "{{ incpatch .Version }}-dev" # A form that Debian, npm, PyPI and image tags all accept.

changelog:
  disable: true # CHANGELOG.md is written by hand.

release:
  github: {owner: hookonce, name: hookonce}
  header: "[What has changed, and how to upgrade](https://github.com/hookonce/hookonce/blob/{{ .Tag }}/CHANGELOG.md)"
  replace_existing_artifacts: true # A release that failed half way can be run again.
