# openshift-tests, its monitor tests, and the jobs that judge other jobs.

- id: operator-flapped
  title: An operator changed its condition unexpectedly
  role: wrapper
  category: test
  match: '[1-9]\d* (?:\(out of \d+\) )?unexpected clusteroperator state transitions'
  examples:
    match: ['2 unexpected clusteroperator state transitions during e2e test run']
    miss: ['0 unexpected clusteroperator state transitions during e2e test run']

- id: operator-blip
  title: Operator {operator} went {condition}={status} ({reason})
  role: symptom
  category: test
  component: "{operator}"
  match:
    - ' [EW] clusteroperator/(?P<operator>[a-z-]+) condition/(?P<condition>\w+) reason/(?P<reason>[\w:]*\w) status/(?P<status>\w+)'
    - ' [EW] clusteroperator/(?P<operator>[a-z-]+) condition/(?P<condition>\w+) status/(?P<status>\w+) reason/(?P<reason>\w+)'
  none: ['condition/(?:Available \S* ?status/True|(?:Degraded|Progressing) \S* ?status/False)']
  identity: [operator, reason]
  transient: true
  explains: [operator-degraded, operator-unavailable]
  next: Read the log of the {operator} operator at this time.
  examples:
    match:
      - 'Mar 01 10:00:00.000 - 12s E clusteroperator/dns condition/Available reason/DNSUnavailable status/False no pods'
      - 'Mar 01 10:00:00.000 E clusteroperator/dns condition/Degraded status/True reason/DNSDegraded: no pods'
    miss: ['Mar 01 10:00:12.000 W clusteroperator/dns condition/Available reason/AsExpected status/True']

- id: event-storm
  title: A {reason} event repeats pathologically in {namespace|the cluster}
  role: symptom
  category: test
  component: "{namespace}"
  match: 'event happened \d+ times, something is wrong: (?:(?:ns|namespace)/(?P<namespace>\S+))?.{0,300}?reason/(?P<reason>\w+)'
  identity: [namespace, reason]
  next: Read the event's message, and the log of the component that sends it.
  examples:
    match: ['event happened 41 times, something is wrong: namespace/openshift-dns pod/dns-default-abcde - reason/ProbeError Readiness probe error']

- id: disruption
  title: "{backend} was unreachable for longer than usual"
  role: symptom
  category: test
  match: 'backend-disruption-name/(?P<backend>[\w-]+?)(?:-(?:new|reused)-connections)? .{0,200}?was unreachable during disruption'
  identity: [backend]
  next: Lay the outage over node updates and API server restarts in the run's intervals.
  examples:
    match: ['backend-disruption-name/kube-api-new-connections connection/new disruption/openshift-tests was unreachable during disruption: for at least 12s']

- id: alert-fired
  title: Alert {alert} fired during the run
  role: symptom
  category: test
  match: ['(?P<alert>[A-Z]\w+) was at or above (?:info|warning|critical|pending) for at least', 'alert (?P<alert>[A-Z]\w+) fired for [\d.]+ seconds', '^\s*"alertname": "(?P<alert>\w+)",']
  identity: [alert]
  next: Read the alert's labels for the object that it is about.
  examples:
    match: ['KubePodNotReady was at or above info for at least 5m0s', 'alert TargetDown fired for 300 seconds with labels', '  "alertname": "KubePodNotReady",']

- id: containers-restart-too-often
  title: Pods in {namespace} restart too often
  role: symptom
  category: test
  component: "{namespace}"
  match: 'platform pods in ns/(?P<namespace>\S+) should not exit an excessive amount of times'
  identity: [namespace]
  next: Read the previous logs of the pods in {namespace}.
  examples:
    match: ['[sig-architecture] platform pods in ns/openshift-dns should not exit an excessive amount of times']

- id: test-binary-missing
  title: The test extension {binary} is missing from its payload image
  role: cause
  category: test
  component: test-framework
  match: 'extracted binary at path "[^"]*?(?P<binary>[^"/]+)" does not exist in image'
  identity: [binary]
  explains: [mass-test-failures]
  next: Check that the image's build still copies {binary}, or remove it from origin's list of extensions.
  examples:
    match: ['extracted binary at path "/tmp/cache/widget-tests-ext.gz" does not exist in image "quay.io/example/widget"']

- id: test-listing-not-json
  title: A test extension printed invalid JSON when listing its tests
  role: cause
  category: test
  component: test-framework
  match: 'errors while listing tests: .{0,200}?invalid character ''.{1,4}'' looking for beginning of value'
  next: Find the extension binary that logs to standard output.
  examples:
    match: ['encountered errors while listing tests: invalid character ''E'' looking for beginning of value']

- id: mass-test-failures
  title: Many unrelated tests failed
  role: symptom
  category: test
  match: ['Mass test failures detected', 'there should not be mass test failures']
  generic: true
  next: Look for one error that the failures share, and for a node or API outage at that time.
  examples:
    match: ['Mass test failures detected: 42 failures (threshold: 10)', '[Jira:"Test Framework"] there should not be mass test failures']

- id: monitor-test-failed
  title: A monitor test failed, and the log does not say which
  role: symptom
  category: test
  match: ['failed due to a MonitorTest failure', 'failed because an invariant was violated']
  generic: true
  next: Read e2e-monitor-tests*.xml among the step's artifacts.
  examples:
    match: ['error: failed due to a MonitorTest failure', 'error: failed because an invariant was violated']

- id: suite-failed
  title: The test suite reports failures
  role: wrapper
  category: test
  match: ['\d+ (?:blocking )?fail, (?:\d+ informing fail, )?\d+ pass', 'Some tests failed aggregation', 'Ginkgo exit error \d+']
  examples:
    match: ['error: 2 fail, 30 pass, 2 skip (1h)', 'Some tests failed aggregation.', 'Ginkgo exit error 1: exit with code 1']

- id: aggregation-too-few-runs
  title: Too few child runs gave results to aggregate
  role: symptom
  category: infra
  match: 'we require at least \d+ attempts to have a chance at success'
  next: Find out why the other child runs gave no test results; they usually failed to install.
  examples:
    match: ['Passed 3 times, failed 0 times, skipped 0 times: we require at least 6 attempts to have a chance at success']

- id: aggregation-no-data
  title: No child run left disruption data to aggregate
  role: symptom
  category: test
  match: 'not enough data to aggregate'
  next: Read a child run; they probably all failed before their tests began.
  examples:
    match: ['Message: not enough data to aggregate']

- id: performance-changepoint
  title: Orion found a regression or another changepoint in a performance metric
  role: symptom
  category: test
  match: '\| -- changepoint'
  generic: true
  next: Compare the payload of the marked run with the one before it.
  examples:
    match: ['| 7 | 2024-03-01T10:00:00Z | 31.2 | True | 18.4 | -- changepoint']
