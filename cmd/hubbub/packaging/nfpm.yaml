# The Debian package. `make dist` sets the variables, and runs nfpm from the root of the tree.
name: hubbub
arch: ${ARCH}
version: ${VERSION}
section: net
maintainer: The hubbub authors
description: |
  real-time pub-sub hub for MQTT, WebSocket and HTTP
  Devices, browsers and backends share one set of topics and queues, and an
  acknowledged message is on disk.
depends: [adduser, init-system-helpers]
recommends: [ca-certificates]
umask: 0o022

contents:
  - src: ${BINARY}
    dst: /usr/bin/hubbub
    expand: true
  - src: cmd/hubbub/packaging/hubbub.service
    dst: /lib/systemd/system/hubbub.service
  - src: cmd/hubbub/packaging/hubbub.yaml
    dst: /etc/hubbub/hubbub.yaml
    type: config
  - src: cmd/hubbub/completion/bash
    dst: /usr/share/bash-completion/completions/hubbub
  - src: cmd/hubbub/completion/zsh
    dst: /usr/share/zsh/vendor-completions/_hubbub
  - src: cmd/hubbub/completion/fish
    dst: /usr/share/fish/vendor_completions.d/hubbub.fish
  - src: docs
    dst: /usr/share/doc/hubbub

scripts:
  postinstall: cmd/hubbub/packaging/postinst
  preremove: cmd/hubbub/packaging/prerm
  postremove: cmd/hubbub/packaging/postrm
