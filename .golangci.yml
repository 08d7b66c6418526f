version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gocyclo
    - intrange
    - lll
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      # Writes to a terminal or a buffer, whose failure nobody could be told of.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocyclo:
      min-complexity: 15
    lll:
      line-length: 120
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # Each rule names all of our packages that a layer may import.
        report:
          list-mode: lax
          files: ["**/report/*.go", "**/matchers/scan/*.go", "!$test"]
          deny: [{pkg: github.com/prow-lookout/lookout, desc: see docs/architecture.md}]
        # The plumbing knows only the vocabulary.
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: [{pkg: github.com/prow-lookout/lookout, desc: see docs/architecture.md}]
          allow:
            - github.com/prow-lookout/lookout/internal/base
            - github.com/prow-lookout/lookout/report
            - github.com/prow-lookout/lookout/matchers/scan
        # The catalogue.
        signatures:
          list-mode: lax
          files: ["**/signatures/*.go", "!$test"]
          deny: [{pkg: github.com/prow-lookout/lookout, desc: see docs/architecture.md}]
          allow:
            - github.com/prow-lookout/lookout/internal/base/textfile
            - github.com/prow-lookout/lookout/matchers/scan
            - github.com/prow-lookout/lookout/report
        # The matchers are pure: no configuration, database or network.
        matchers:
          list-mode: lax
          files: ["**/matchers/**", "!$test"]
          deny: [{pkg: github.com/prow-lookout/lookout, desc: see docs/architecture.md}]
          allow:
            - github.com/prow-lookout/lookout/internal/base/filelimit
            - github.com/prow-lookout/lookout/internal/base/jobname
            - github.com/prow-lookout/lookout/internal/base/layout
            - github.com/prow-lookout/lookout/internal/base/redact
            - github.com/prow-lookout/lookout/internal/base/textfile
            - github.com/prow-lookout/lookout/matchers
            - github.com/prow-lookout/lookout/report
            - github.com/prow-lookout/lookout/signatures
        # The fetchers bring files in, and do not read them.
        fetchers:
          list-mode: lax
          files: ["**/fetchers/**", "!$test"]
          deny: [{pkg: github.com/prow-lookout/lookout, desc: see docs/architecture.md}]
          allow:
            - github.com/prow-lookout/lookout/fetchers
            - github.com/prow-lookout/lookout/internal/base
            - github.com/prow-lookout/lookout/report
        # The rest may import anything below it, so these rules name what is above.
        stored-data:
          files: ["**/internal/record/history/**", "**/internal/bugs/**", "**/internal/payload/**", "!**/internal/bugs/rank/fit/**", "!$test"]
          deny:
            - {pkg: github.com/prow-lookout/lookout/internal/pipeline, desc: the pipeline uses the history and the bug index and the payloads}
            - {pkg: github.com/prow-lookout/lookout/internal/output, desc: only the surfaces render}
        pipeline:
          files: ["**/internal/pipeline/**", "!$test"]
          deny: [{pkg: github.com/prow-lookout/lookout/internal/output, desc: only the surfaces render}]
        output:
          files: ["**/internal/output/**", "!$test"]
          deny: [{pkg: github.com/prow-lookout/lookout/internal/pipeline, desc: the output only shows reports}]
        below-the-surfaces:
          files: ["**/internal/**", "!**/bot/**", "!**/internal/commands/**", "!$test"]
          deny:
            - {pkg: github.com/prow-lookout/lookout$, desc: only the surfaces use the entry point}
            - {pkg: github.com/prow-lookout/lookout/bot, desc: only commands use the bot}
            - {pkg: github.com/prow-lookout/lookout/internal/commands, desc: only cmd/lookout uses the commands}
        doubles:
          files: ["$all", "!$test", "!**/internal/testing/**", "!**/watchtest/**", "!**/examples/**"]
          deny:
            - {pkg: github.com/prow-lookout/lookout/internal/testing, desc: only tests use the doubles}
  exclusions:
    presets: [std-error-handling]
    rules:
      # A sample of a log or of a service's answer stays on one line, as it was printed.
      - path: _test\.go$
        linters: [lll]
        source: '"([^"\\]|\\.){80,}"|`[^`]{80,}|^[^\t]{120}'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
