# Run by packaging/dist, which sets the variables and fills dist/work.
# Each file is given its date, mode and owner, or those of the checkout would show in the artefacts.
version: 2
project_name: x-adapter
dist: dist/work/out

snapshot:
  version_template: "{{ .Env.VERSION }}"

# One build for each platform, since only a whole build can be skipped.
builds:
  - &build
    id: linux-amd64
    targets: [linux_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "linux/amd64") }}'
    main: ./cmd/x-adapter
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .Env.SOURCE_DATE_EPOCH }}" # goreleaser ignores an mtime in builds_info
    hooks:
      post: node packaging/npm/pack.js dist/work {{ .Os }} {{ .Arch }} "{{ .Path }}"
  - <<: *build
    id: linux-arm64
    targets: [linux_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "linux/arm64") }}'
  - <<: *build
    id: darwin-amd64
    targets: [darwin_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/amd64") }}'
  - <<: *build
    id: darwin-arm64
    targets: [darwin_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/arm64") }}'

archives:
  - builds_info: { mode: 0755, owner: root, group: root }
    files:
      - src: LICENSE
        info: &plain { mode: 0644, owner: root, group: root, mtime: "{{ .Env.COMMIT_DATE }}" }
      - { src: README.md, info: *plain }
      - { src: README.zh-CN.md, info: *plain }
      - { src: config.example.toml, info: *plain }
      - { src: dist/work/THIRD_PARTY_LICENSES, strip_parent: true, info: *plain }
      - { src: dist/work/completions/*, dst: completions, info: *plain }
      - { src: dist/work/man/*, dst: man, info: *plain }

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: &description Local gateway from coding clients to your own model accounts
    homepage: &homepage https://github.com/xadapter/x-adapter
    maintainer: The x-adapter authors
    license: MIT
    section: net
    recommends: [ca-certificates]
    mtime: "{{ .Env.COMMIT_DATE }}"
    rpm:
      buildhost: localhost
    contents:
      - { src: LICENSE, dst: /usr/share/doc/x-adapter/copyright, file_info: *plain }
      - { src: dist/work/THIRD_PARTY_LICENSES, dst: /usr/share/doc/x-adapter/THIRD_PARTY_LICENSES, file_info: *plain }
      - { src: config.example.toml, dst: /usr/share/doc/x-adapter/config.example.toml, file_info: *plain }
      - { src: dist/work/man/*, dst: /usr/share/man/man1/, file_info: *plain }
      - { src: dist/work/completions/x-adapter.bash, dst: /usr/share/bash-completion/completions/x-adapter, file_info: *plain }
      - { src: dist/work/completions/x-adapter.fish, dst: /usr/share/fish/vendor_completions.d/x-adapter.fish, file_info: *plain }
      - { src: dist/work/completions/x-adapter.zsh, dst: /usr/share/zsh/vendor-completions/_x-adapter, file_info: *plain, packager: deb }
      - { src: dist/work/completions/x-adapter.zsh, dst: /usr/share/zsh/site-functions/_x-adapter, file_info: *plain, packager: rpm }

# goreleaser would rather write a cask, but macOS quarantines a cask's binary unless Apple has notarised it.
brews:
  - description: *description
    homepage: *homepage
    license: MIT
    repository: { owner: xadapter, name: homebrew-tap }
    skip_upload: true
    url_template: https://github.com/xadapter/x-adapter/releases/download/v{{ .Version }}/{{ .ArtifactName }}
    install: |
      bin.install "x-adapter"
      man1.install Dir["man/*"]
      doc.install "config.example.toml", "THIRD_PARTY_LICENSES"
      bash_completion.install "completions/x-adapter.bash" => "x-adapter"
      zsh_completion.install "completions/x-adapter.zsh" => "_x-adapter"
      fish_completion.install "completions/x-adapter.fish"
    test: |
      assert_equal version.to_s, shell_output("#{bin}/x-adapter version").strip

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/work/*.tgz
