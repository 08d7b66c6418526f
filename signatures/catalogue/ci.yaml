# CI itself: Prow, ci-operator, the build farm and what steps download.

- id: lease-server-error
  title: The lease server answered {status}
  role: cause
  category: infra
  component: test-platform
  match: 'failed to acquire lease for [^:]*: .{0,80}?status (?:code )?(?P<status>5\d\d)'
  retry: true
  explains: [lease-unavailable]
  reported_by: ci
  next: Retry. If it keeps happening, tell the Test Platform team that Boskos is down.
  examples:
    match: ['failed to acquire lease for "gcp-quota-slice": status 503 Service Unavailable, status code 503']

- id: lease-unavailable
  title: No cloud lease was free for {resource}
  role: cause
  category: infra
  component: test-platform
  match: 'failed to acquire lease for "?(?P<resource>[\w.-]+)'
  identity: [resource]
  retry: true
  reported_by: ci
  next: Retry when fewer jobs are running.
  examples:
    match: ['failed to acquire lease for "gcp-quota-slice": resources not found']
    miss: ['failed to acquire lease kube-system/kube-scheduler']

- id: lease-too-few-addresses
  title: The leased network has too few addresses for the workflow
  role: cause
  category: infra
  match: 'does not contain enough addresses'
  explains: [shell-unbound-variable]
  next: Check that the job asks for the network type that its workflow needs.
  examples:
    match: ['SUBNETS.JSON does not contain enough addresses.']

- id: ci-pod-unschedulable
  title: "A pod was not scheduled on the build farm: {reason}"
  role: cause
  category: infra
  component: test-platform
  match:
    # The scheduler lists every reason. A resource that tens of nodes lack is the one that counts.
    - '0/\d+ nodes are available:.*?\d\d (?P<reason>Insufficient [a-z]+)'
    - '0/\d+ nodes are available:.*?(?P<reason>Insufficient [a-z]+)'
  any: ['pod pending for more than', 'Pod scheduling timeout', 'didn''t start running within', 'events for Pod', &event '(?m)^\* \S+Z \d+x ']
  retry: true
  explains: [ci-pod-pending, unschedulable, release-import-failed, image-build-failed]
  reported_by: ci
  next: Retry. If it keeps happening, tell the Test Platform team which build cluster it was.
  examples:
    match: ['pod pending for more than 1h0m0s: 0/40 nodes are available: 12 Insufficient memory, 28 node(s) had untolerated taint.']
    miss: ['0/6 nodes are available: 3 Insufficient memory.']

- id: ci-pod-no-sandbox
  title: A build farm node could not create a CI pod's sandbox
  role: cause
  category: infra
  component: test-platform
  match: 'x kubelet: Failed to create pod sandbox'
  any: [*event]
  retry: true
  explains: [ci-pod-pending, runtime-overloaded, sandbox-failed]
  reported_by: ci
  next: Retry. If it keeps happening, tell the Test Platform team which node it was.
  examples:
    match: ['* 2024-03-01T10:00:00Z 4x kubelet: Failed to create pod sandbox: rpc error: code = DeadlineExceeded']

- id: ci-pod-no-image
  title: A CI pod could not pull its image
  role: cause
  category: infra
  component: test-platform
  match: 'x kubelet: Failed to pull image'
  any: [*event]
  explains: [ci-pod-pending, image-pull-failed]
  reported_by: ci
  next: Read the registry's error in the message. Retry unless it says that the image does not exist.
  examples:
    match: ['* 2024-03-01T10:00:00Z 4x kubelet: Failed to pull image "registry.example.com/ci/tests": EOF']

- id: ci-pod-pending
  title: A CI pod never started on the build farm
  role: symptom
  category: infra
  component: test-platform
  match: ['pod pending for more than', 'didn''t start running within', 'Pod (?:pending|scheduling) timeout']
  retry: true
  explains: [release-import-failed, image-build-failed]
  reported_by: ci
  next: Retry. The pod's events, which follow, say what it waited for.
  examples:
    match: ['pod pending for more than 1h0m0s: containers have not started in 1h0m0s', 'build didn''t start running within 1h0m0s (phase: Pending)', 'Pod scheduling timeout.']

- id: ci-pod-evicted
  title: "The build farm evicted a CI pod: its node was low on {resource}"
  role: cause
  category: infra
  component: test-platform
  match: 'the pod ci-op-\S+ failed after .{0,120}?The node was low on resource: (?P<resource>[a-z-]+)'
  identity: [resource]
  retry: true
  explains: [pod-evicted, release-import-failed]
  reported_by: ci
  next: Retry. If the same step is evicted again, raise its requests.
  examples:
    match: ['the pod ci-op-abcd1234/unit failed after 2m (failed containers: ): Evicted The node was low on resource: ephemeral-storage.']

- id: ci-pod-deleted
  title: A CI pod was deleted while it ran
  role: cause
  category: infra
  component: test-platform
  match: ['Pod got deleted unexpectedly', 'pod was deleted while ci-operator step was waiting for it', 'Pod was terminated in response to imminent node shutdown', 'Job pod was evicted by the cluster']
  retry: true
  reported_by: ci
  next: Retry. The build farm's node was probably drained or reclaimed.
  examples:
    match: ['Pod got deleted unexpectedly', 'pod was deleted while ci-operator step was waiting for it', 'Pod was terminated in response to imminent node shutdown.', 'Job pod was evicted by the cluster.']

- id: ci-pod-not-created
  title: The build farm refused to create a CI pod
  role: cause
  category: infra
  component: test-platform
  match: ['Pod can not be created: ', 'failed to create or restart \S+ pod: ']
  generic: true
  retry: true
  reported_by: ci
  next: Retry. If the message names a secret or a field, correct the job's configuration.
  examples:
    match: ['Pod can not be created: create pod in cluster build01: etcdserver: leader changed', 'failed to create or restart unit pod: unable to create pod']

- id: build-farm-dns
  title: DNS failed in CI, not in the cluster under test
  role: cause
  category: infra
  component: test-platform
  match:
    - 'likely a problem in cluster running tests, not the cluster under test'
    - 'lookup api\.ci-op-[\w.-]+ on 172\.30\.0\.10:53: read udp \S+ i/o timeout'
    # These names always exist, so it is the resolver that failed.
    - 'Could not resolve host:? [\w.-]*(?:github\.com|google(?:apis)?\.com|quay\.io|openshift\.com|redhat\.com)\b'
    - 'host=''[\w.-]*(?:github\.com|googleapis\.com|microsoftonline\.com|azure\.com)''.{0,400}Name or service not known'
  transient: true
  retry: true
  explains: [dns-timeout, download-host-unresolved, disruption, mass-test-failures]
  next: Retry. If other jobs on the same build cluster show it, tell the Test Platform team.
  examples:
    match:
      - 'DNS lookup timeouts began (likely a problem in cluster running tests, not the cluster under test)'
      - 'lookup api.ci-op-abcd1234.example.com on 172.30.0.10:53: read udp 10.0.0.7:4000->172.30.0.10:53: i/o timeout'
      - 'fatal: unable to access ''https://github.com/a/b/'': Could not resolve host: github.com'
      - 'HTTPSConnectionPool(host=''storage.googleapis.com'', port=443): Max retries exceeded ([Errno -2] Name or service not known)'

- id: download-host-unresolved
  title: A download failed because {host} did not resolve
  role: cause
  category: infra
  match: 'Could not resolve host:? (?P<host>[\w.-]*\w)'
  identity: [host]
  transient: true
  retry: true
  next: Retry. If it keeps happening, check DNS where the step runs.
  examples:
    match: ['curl: (6) Could not resolve host: downloads.example.com']

- id: download-failed
  title: A download from an outside service failed
  role: cause
  category: infra
  match:
    - 'The requested URL returned error: (?:5\d\d|429)'
    - 'Failed to download metadata for repo'
    - 'reading https://\S+/@v/\S+: (?:5\d\d|429)'
    - 'npm (?:ERR!|error) (?:code )?(?:ECONNRESET|ETIMEDOUT|EAI_AGAIN)'
  generic: true
  transient: true
  retry: true
  explains: [image-build-failed]
  next: Retry, and check the status of the service in the message.
  examples:
    match:
      - 'curl: (22) The requested URL returned error: 503'
      - 'Error: Failed to download metadata for repo ''baseos'''
      - 'reading https://modules.example.com/a/b/@v/v1.0.0.zip: 502 Bad Gateway'
      - 'npm ERR! code ECONNRESET'

- id: merge-conflict
  title: The pull request does not merge into its base
  role: cause
  category: build
  match: 'CONFLICT \([\w/]+\): '
  generic: true
  explains: [clone-failed]
  next: Rebase the pull request.
  examples:
    match: ['CONFLICT (content): Merge conflict in go.mod']

- id: clone-failed
  title: The source could not be cloned
  role: symptom
  category: infra
  match: ['one or more of the records are in failed state', '\d+ clone records failed', 'cloning the appropriate refs failed']
  generic: true
  next: Read clone-log.txt.
  examples:
    match: ['one or more of the records are in failed state', '2 clone records failed', 'cloning the appropriate refs failed']

- id: image-build-failed
  title: The build of image {image} failed
  role: symptom
  category: build
  match: 'the build (?P<image>[\w.-]+?)(?:-(?:amd64|arm64|ppc64le|s390x))? failed after \S+ with reason (?P<reason>\w+)'
  identity: [image, reason]
  generic: true
  next: Read the build's own output, which comes before this line.
  examples:
    match: ['the build operator-amd64 failed after 3m2s with reason DockerBuildFailed: Dockerfile build strategy has failed.']

- id: image-build-infrastructure
  title: "The build farm could not build an image: {reason}"
  role: cause
  category: infra
  component: test-platform
  match: 'the build \S+ failed after \S+ with reason (?P<reason>PullBuilderImageFailed|PushImageToRegistryFailed|BuildPodEvicted|BuildPodDeleted|OutOfMemoryKilled|CannotCreateBuildPod)'
  identity: [reason]
  retry: true
  explains: [image-build-failed]
  reported_by: ci
  next: Retry. If it fails the same way again, check the base image or the build's requests.
  examples:
    match: ['the build src-amd64 failed after 40s with reason PushImageToRegistryFailed: Failed to push the image to the registry.']

- id: input-image-missing
  title: The image {image} that the job needs does not exist
  role: cause
  category: infra
  component: test-platform
  match: 'dockerimage\.image\.openshift\.io "(?P<image>[^"]+)" not found'
  identity: [image]
  explains: [release-import-failed]
  reported_by: ci
  next: Check that the image is promoted or mirrored for this release, or correct base_images.
  examples:
    match: ['unable to import tag with message Internal error occurred: dockerimage.image.openshift.io "quay.io/example/ci:tools" not found']

- id: release-import-failed
  title: A release payload or an input image could not be imported
  role: cause
  category: infra
  component: test-platform
  match: ['unable to import \S+ release image', 'failed to (?:wait for importing imagestreamtags|reimport the tag)', 'failed to resolve release \w+']
  generic: true
  retry: true
  reported_by: ci
  next: Retry. If it fails again, check that the payload has not been pruned.
  examples:
    match: ['unable to import latest release image: timed out', 'failed to wait for importing imagestreamtags on ci-op-1/stable', 'failed to resolve release latest: failed to request latest release']

- id: cluster-claim-timeout
  title: No cluster from the pool became ready in time
  role: cause
  category: infra
  component: test-platform
  match: 'failed to wait for (?:the )?created cluster claim to become ready'
  retry: true
  reported_by: ci
  next: Retry, and check the pool's size and health in Hive.
  examples:
    match: ['failed to wait for the created cluster claim to become ready: timed out waiting for the condition']

- id: step-timeout
  title: The step did not finish before its {limit} timeout
  role: symptom
  match: 'Process did not finish before (?P<limit>\w+) timeout'
  generic: true
  next: Compare the step's duration with passing runs, and read what it was doing last.
  examples:
    match: ['{"component":"entrypoint","msg":"Process did not finish before 3h0m0s timeout"}']

- id: job-interrupted
  title: The job was interrupted
  role: symptom
  category: infra
  match: 'Entrypoint received interrupt: '
  generic: true
  next: A newer push or a person usually aborts a job. Run it again if it is still needed.
  examples:
    match: ['{"component":"entrypoint","msg":"Entrypoint received interrupt: terminated"}']

- id: steps-failed
  title: ci-operator reports failed steps
  role: wrapper
  match: ['could not run steps: ', 'Some steps failed:', 'Reporting job state ', 'Step \S+ (?:\w+ )?failed after \d', 'Container \S+ exited with code \d+, reason Error', 'ContainerFailed one or more containers exited']
  examples:
    match:
      - '* could not run steps: step e2e failed'
      - 'Some steps failed:'
      - 'Reporting job state ''failed'' with reason ''executing_graph'''
      - 'Step phase test failed after 3m2s.'
      - 'Container test exited with code 1, reason Error'
      - 'ContainerFailed one or more containers exited'

- id: command-failed
  title: A command exited with an error
  role: wrapper
  match: ['failed to execute wrapped command: ', '"component":"entrypoint"', 'make(?:\[\d+\])?: \*\*\* ']
  examples:
    match: ['error: failed to execute wrapped command: exit status 1', '{"component":"entrypoint","error":"wrapped process failed: exit status 1"}', 'make: *** [Makefile:10: test] Error 1']
