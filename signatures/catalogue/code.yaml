# Programs that crash or do not build, and scripts that trip.

- id: go-panic
  title: "{function|A Go program} panicked: {message}"
  role: cause
  category: test
  match:
    - '(?:^|[\s"])panic: (?P<message>[^\n]{3,120})'
    - 'Observed a panic(?:" panic=|: )"?(?P<message>[^"\n]{3,120})'
    - '^\s*(?P<message>runtime error: (?:invalid memory address or nil pointer dereference|index out of range|slice bounds out of range))'
  none: ['panic: test timed out', 'Kernel panic', 'http2?: panic serving']
  # The judge adds the function that panicked, from the stack that follows.
  identity: [message, function]
  explains: [container-back-off, operand-terminated, operand-waiting, probe-failed, connection-refused]
  next: Read the stack that follows, from the first frame outside the runtime.
  examples:
    match:
      - 'panic: runtime error: index out of range [3] with length 3'
      - 'Observed a panic: "assignment to entry in nil map"'
      - 'runtime error: invalid memory address or nil pointer dereference'
    miss: ['panic: test timed out after 10m0s']

- id: go-fatal-error
  title: "The Go runtime stopped {function|a program}: {message}"
  role: cause
  category: test
  match: 'fatal error: (?P<message>concurrent map [a-z ]+|all goroutines are asleep|runtime: out of memory|stack overflow)'
  identity: [message, function]
  explains: [container-back-off]
  next: Read the stack of the first goroutine that follows.
  examples:
    match: ['fatal error: concurrent map writes']

- id: go-data-race
  title: A data race in {function|a Go program}
  role: cause
  category: test
  match: 'WARNING: DATA RACE'
  identity: [function]
  next: Compare the two stacks that follow.
  examples:
    match: ['WARNING: DATA RACE']

- id: go-test-timeout
  title: The test binary timed out after {limit}
  role: symptom
  category: test
  match: 'panic: test timed out after (?P<limit>\w+)'
  generic: true
  next: Read the list of running tests that follows, and their stacks.
  examples:
    match: ['panic: test timed out after 10m0s']

- id: go-compile-error
  title: "{file} does not compile: {message}"
  role: cause
  category: build
  match: '(?P<file>[\w./-]+\.go):\d+:\d+: (?P<message>(?:undefined: |cannot use |syntax error|declared and not used|too many arguments|not enough arguments|missing return|unknown field |invalid operation|assignment mismatch|no required module provides|cannot find package |\S+ undefined \(|"[^"]+" imported and not used|\S+ redeclared in this block)[^\n]{0,100})'
  identity: [file, message]
  explains: [image-build-failed]
  next: Fix the code; a retry will not help.
  examples:
    match: ['pkg/shop/cart.go:12:3: undefined: total', './cart.go:4:2: "fmt" imported and not used']

- id: go-modules-inconsistent
  title: go.mod, go.sum and vendor do not agree
  role: cause
  category: build
  match: ['go: inconsistent vendoring', 'missing go\.sum entry for', 'updates to go\.mod needed']
  generic: true
  explains: [image-build-failed]
  next: Run "go mod tidy" and "go mod vendor", and commit the result.
  examples:
    match: ['go: inconsistent vendoring in /src:', 'missing go.sum entry for module providing package', 'go: updates to go.mod needed; to update it:']

- id: go-too-old
  title: The module needs Go {version}, which is newer than the builder's
  role: cause
  category: build
  match: 'requires go >= (?P<version>[\d.]+) \(running go'
  explains: [image-build-failed]
  next: Move the builder image to a newer Go.
  examples:
    match: ['go: go.mod requires go >= 1.25.0 (running go 1.24.4; GOTOOLCHAIN=local)']

- id: package-not-found
  title: The package {package} is in no enabled repository
  role: cause
  category: build
  match: 'Unable to find a match: (?P<package>[\w. +-]+)'
  identity: [package]
  explains: [image-build-failed]
  next: Check the package's name, and the repositories of the base image.
  examples:
    match: ['Error: Unable to find a match: python39']

- id: shell-unbound-variable
  title: A script uses {variable}, which is not set
  role: cause
  match: 'line \d+: (?P<variable>\w+): unbound variable'
  identity: [variable]
  next: Set {variable} in the job, or give it a default in the step.
  examples:
    match: ['/bin/bash: line 12: REGION: unbound variable']

- id: shell-command-not-found
  title: A script calls {command}, which its image lacks
  role: cause
  match: 'line \d+: (?P<command>[\w.-]+): command not found'
  identity: [command]
  transient: true
  next: Add {command} to the step's image.
  examples:
    match: ['/bin/bash: line 12: yq: command not found']

- id: broken-pipe-exit
  title: "{target|A script} died of SIGPIPE (exit status 141)"
  role: cause
  match: ['make(?:\[\d+\])?: \*\*\* \[(?:\S+:\d+: )?(?P<target>[^\]]+)\] Error 141', 'command: exit status 141']
  generic: true
  next: Look for a pipe into "head" or "grep -q" under "set -o pipefail".
  examples:
    match: ['make: *** [verify] Error 141', 'failed to execute wrapped command: exit status 141']

- id: segmentation-fault
  title: A program crashed with a segmentation fault
  role: cause
  match: 'Segmentation fault +\(core dumped\)'
  generic: true
  next: Get a stack trace from the core dump.
  examples:
    match: ['line 3: 41 Segmentation fault (core dumped) ./run']

- id: process-killed
  title: "{program} was killed, which is usually for lack of memory"
  role: symptom
  match: '(?P<program>[\w.-]+): signal: killed$'
  identity: [program]
  next: Compare the step's memory use with its limit, and its duration with any timeout of the program that ran it.
  examples:
    match: ['/usr/local/go/pkg/tool/linux_amd64/compile: signal: killed']

- id: files-not-formatted
  title: "{file} is not formatted"
  role: cause
  category: build
  match: '^(?:[wW]ould reformat:? |Diff in )(?:/\S*/)?(?P<file>\S+\.\w+)(?::\d+:| at line \d+:)?$'
  identity: [file]
  transient: true
  next: Run the formatter that this check runs, and commit the result.
  examples:
    match: ['would reformat shop/till.py', 'Would reformat: shop/till.py', 'Diff in /src/till.rs:12:']

- id: files-out-of-date
  title: "{file} differs from what is committed"
  role: symptom
  category: build
  match: '^diff --git a/(?P<file>\S+) '
  identity: [file]
  transient: true
  next: Run the generator or the formatter that this check runs, and commit the result.
  examples:
    match: ['diff --git a/api/zz_generated.go b/api/zz_generated.go']
