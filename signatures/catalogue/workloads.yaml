# Pods, images, volumes and the API.

- id: replica-missing
  title: A replica of {workload} is unavailable
  role: symptom
  category: cluster
  component: "{namespace}"
  match: 'requested instances are unavailable for (?P<workload>[\w-]+\.(?P<namespace>[\w-]+))'
  identity: [workload]
  transient: true
  explains: [operator-degraded]
  next: Check whether a master was being drained, then read the missing pod's events.
  examples:
    match: ['APIServerDeploymentDegraded: 1 of 3 requested instances are unavailable for apiserver.openshift-oauth-apiserver ()']

- id: replicas-all-missing
  title: No pod of {workload} is available
  role: symptom
  category: cluster
  match: 'no (?P<workload>[\w. -]{1,70}?) pods available on any node'
  identity: [workload]
  transient: true
  explains: [operator-unavailable, aggregated-api-down]
  next: Read those pods' events and previous logs.
  examples:
    match: ['APIServerDeploymentAvailable: no apiserver.openshift-apiserver pods available on any node.']

- id: minimum-availability
  title: A deployment does not have minimum availability
  role: symptom
  category: cluster
  match: 'Deployment does not have minimum availability'
  transient: true
  generic: true
  next: Read the status and the events of the deployment's pods.
  examples:
    match: ['MinimumReplicasUnavailable: Deployment does not have minimum availability.']

- id: container-back-off
  title: Container {container|} keeps restarting
  role: symptom
  category: cluster
  component: "{container}"
  match: '[bB]ack-off (?:\w+ )?restarting failed container(?:(?:=| )(?P<container>[a-z0-9-]+) (?:in )?pod)?'
  identity: [container]
  transient: true
  generic: true
  explains: [probe-failed, replica-missing, containers-restart-too-often]
  next: Read the container's previous log.
  examples:
    match: ['Back-off restarting failed container', 'back-off 5m0s restarting failed container=etcd pod=etcd-master-0']

- id: probe-failed
  title: A {probe} probe fails
  role: symptom
  category: cluster
  match: ['(?P<probe>Readiness|Liveness|Startup) probe (?:failed|error)', '"Probe failed" probeType="(?P<probe>\w+)"']
  transient: true
  generic: true
  explains: [connection-refused]
  next: Read the container's own log at this time.
  examples:
    match: ['Readiness probe failed: HTTP probe failed with statuscode: 500', '"Probe failed" probeType="Liveness" pod="a/b"']

- id: unschedulable
  title: "A pod cannot be scheduled: {reason}"
  role: cause
  category: cluster
  match:
    - '0/\d+ nodes are available:.{0,400}?(?P<reason>Insufficient [a-z/.-]*[a-z]|Too many pods|didn''t match pod anti-affinity rules|had volume node affinity conflict|didn''t match PersistentVolume''s node affinity|didn''t have free ports|unbound immediate PersistentVolumeClaims)'
    - '0/\d+ nodes are available: \d+ (?P<reason>[^,.]{1,90})'
  identity: [reason]
  transient: true
  explains: [replica-missing, replicas-all-missing, drain-blocked-by-budget, canary-failing, route-unreachable]
  next: Compare the pod's requests and constraints with the nodes that are ready.
  examples:
    match: ['0/6 nodes are available: 3 Insufficient memory, 3 node(s) had untolerated taint.', '0/3 nodes are available: 3 node(s) were unschedulable.', '0/3 nodes are available: 3 node(s) didn''t match PersistentVolume''s node affinity.']

- id: image-pull-failed
  title: "Image {image|} cannot be pulled"
  role: symptom
  category: cluster
  match: ['Back-off pulling image \\?"(?P<image>[^"\\]+)', 'ErrImagePull', 'ImagePullBackOff', 'Back-off pulling image']
  transient: true
  generic: true
  explains: [replica-missing, replicas-all-missing]
  next: Read the pod's events for the registry's own error.
  examples:
    match: ['Error: ErrImagePull', 'Error: ImagePullBackOff', 'Back-off pulling image "quay.io/example/app"']

- id: registry-unreachable
  title: The registry {registry} is unreachable
  role: cause
  category: infra
  match:
    - 'pinging (?:container|docker) registry (?P<registry>[\w.-]+)'
    - '(?:unable to (?:upload blob|push|retrieve source image|read image|connect to)|failed to resolve reference) .*Get "https?://(?P<registry>[\w.-]+)(?::\d+)?/v2/": (?:dial tcp|net/http|context deadline|EOF)'
  identity: [registry]
  transient: true
  explains: [image-pull-failed, host-command-failed, os-update-failed, connection-refused, io-timeout, tls-handshake-timeout, image-build-failed, release-import-failed]
  next: Check whether {registry} was up, then DNS and the proxy.
  examples:
    match: ['pinging container registry quay.io: Get "https://quay.io/v2/": EOF', 'unable to push a/b: Get "https://mirror.example.com:5000/v2/": dial tcp 10.0.0.9:5000: connect: connection refused']

- id: registry-server-error
  title: "{subject|Pulling an image}: the registry answers HTTP {status}"
  role: cause
  category: infra
  match: ['received unexpected HTTP status: (?P<status>5\d\d)', 'invalid status code from registry (?P<status>5\d\d)']
  transient: true
  retry: true
  explains: [image-pull-failed, image-build-failed, release-import-failed, os-update-failed, host-command-failed]
  identity: [subject]
  next: Check the registry's status page.
  examples:
    match: ['reading manifest latest in quay.io/example/app: received unexpected HTTP status: 502 Bad Gateway', 'fetching blob: invalid status code from registry 504 (Gateway Timeout)']

- id: image-not-found
  title: "Image {image|} not found: manifest unknown"
  role: cause
  category: build
  match:
    - 'reading manifest \S+ in (?P<image>\S+): manifest unknown'
    - '(?:image "|manifest for )(?P<image>[^" ]+)"? not found: manifest unknown'
    - 'manifest unknown'
  identity: [image]
  transient: true
  explains: [image-pull-failed, image-build-failed, release-import-failed, os-update-failed, host-command-failed, release-not-retrieved]
  next: Check the tag or digest, and whether the image was pruned or never mirrored.
  examples:
    match:
      - 'reading manifest v9 in quay.io/example/app: manifest unknown'
      - 'manifest for quay.io/example/app:v9 not found: manifest unknown'

- id: registry-rate-limit
  title: "{subject|Pulling an image}: too many requests, the registry's rate limit is reached"
  role: cause
  category: infra
  match: 'toomanyrequests: '
  retry: true
  explains: [image-pull-failed, image-build-failed]
  identity: [subject]
  next: Pull with credentials, or from a mirror.
  examples:
    match: ['toomanyrequests: You have reached your pull rate limit.']

- id: registry-unauthorized
  title: "{subject|Pulling an image}: unauthorized, the registry refuses the credentials"
  role: cause
  category: infra
  match: ['unauthorized: (?:authentication required|access to the requested resource is not authorized|Please login)', 'unable to retrieve auth token: invalid username/password']
  transient: true
  explains: [image-pull-failed, image-build-failed, release-import-failed, release-not-retrieved]
  identity: [subject]
  next: Check the pull secret's entry for that registry.
  examples:
    match: ['unauthorized: authentication required', 'unable to retrieve auth token: invalid username/password']

- id: image-signature-rejected
  title: "{subject|An image}: rejected by the signature policy"
  role: cause
  category: cluster
  match: 'Source image rejected: '
  transient: true
  explains: [image-pull-failed, os-update-failed]
  identity: [subject]
  next: Check the ClusterImagePolicy, and whether the signatures were mirrored.
  examples:
    match: ['Source image rejected: A signature was required, but no signature exists']

- id: wrong-architecture
  title: "{subject|A binary or an image}: exec format error, it is for another architecture"
  role: cause
  category: build
  match: ['[eE]xec format error', 'no image found in (?:manifest list|image index) for architecture']
  explains: [container-back-off, image-pull-failed]
  identity: [subject]
  next: Check that the image is built for this node's architecture.
  examples:
    match: ['exec /usr/bin/app: exec format error', 'no image found in manifest list for architecture arm64, variant "v8", OS linux']

- id: glibc-too-old
  title: "{binary|A binary} needs {version}, which is not found in its image"
  role: cause
  category: build
  match: '(?:(?P<binary>[\w./-]+): \S+: )?version .(?P<version>GLIBC_[\d.]*\d). not found'
  explains: [container-back-off]
  identity: [binary]
  next: Build it on the same RHEL version as the image that runs it.
  examples:
    match: ['oc: /lib64/libc.so.6: version `GLIBC_2.34'' not found (required by oc)']

- id: aggregated-api-down
  title: An aggregated API is not available
  role: symptom
  category: cluster
  match: ['apiservices\.apiregistration\.k8s\.io/\S+: not available', &aggregated 'could not find the requested resource \(\w+ \w+\.(?:route|image|build|apps|oauth|project|template|user|authorization)\.openshift\.io']
  transient: true
  generic: true
  explains: [operator-unavailable, monitoring-rollout-failed]
  next: Check the pods that serve it, and the pod network from the masters.
  examples:
    match: ['the server could not find the requested resource (post routes.route.openshift.io)', 'APIServicesAvailable: apiservices.apiregistration.k8s.io/v1.apps.openshift.io: not available: endpoints have no addresses']

- id: webhook-failing
  title: The admission webhook {webhook} cannot be called
  role: cause
  category: cluster
  match: 'failed calling webhook "(?P<webhook>[^"]+)"'
  identity: [webhook]
  transient: true
  explains: [manifest-refused, operator-degraded, connection-refused, io-timeout]
  next: Check the pods behind the webhook's service.
  examples:
    match: ['Internal error occurred: failed calling webhook "validate.example.com": no endpoints available for service "hook"']

- id: api-type-missing
  title: The API server has no resource type {resource}
  role: cause
  category: cluster
  match:
    - 'the server could not find the requested resource \((?:get|post|put|patch|delete) (?P<resource>[\w-]+)'
    - '[tT]he server doesn''t have a resource type "(?P<resource>[\w-]+)'
    - 'no matches for kind "(?P<resource>\w+)" in (?:version|group)'
  none: ['requested resource \(\w+ (?:pods|nodes|services) ', *aggregated]
  identity: [resource]
  transient: true
  explains: [container-back-off, probe-failed, manifest-refused]
  next: Check whether the CRD for {resource} exists, and what should have installed it.
  examples:
    match:
      - 'the server could not find the requested resource (get widgets.example.com)'
      - 'error: the server doesn''t have a resource type "widgets"'
      - 'no matches for kind "Widget" in version "example.com/v1"'
    miss: ['the server could not find the requested resource (get pods web-1)']

- id: schema-skew
  title: "The API server rejects {kind}: {field} is required"
  role: cause
  category: cluster
  match: '(?P<kind>[\w.]+) "[^"]*" is invalid: \[?(?P<field>[\w.\[\]]+): Required value'
  identity: [kind, field]
  transient: true
  explains: [manifest-refused, operator-degraded]
  next: Compare the CRD's version with that of the component that writes the object.
  examples:
    match: ['Widget.example.com "cluster" is invalid: spec.size: Required value']

- id: rbac-denied
  title: "{account} may not {verb} {resource}"
  role: cause
  category: cluster
  component: "{namespace}"
  match: 'User "system:serviceaccount:(?P<namespace>[^:"]+):(?P<account>[^"]+)" cannot (?P<verb>\w+) resource "(?P<resource>[^"]+)"'
  identity: [account, resource]
  transient: true
  explains: [operator-degraded]
  next: Check that the account's role grants this, and that it is applied before it is needed.
  examples:
    match: ['pods is forbidden: User "system:serviceaccount:shop:web" cannot list resource "pods" in API group ""']

- id: quota-not-computed
  title: Resource quotas have no status, so nothing can be created under them
  role: cause
  category: cluster
  component: kube-controller-manager
  match: 'is forbidden: status unknown for quota'
  transient: true
  next: Read kube-controller-manager's log for an API that its quota controller cannot list.
  examples:
    match: ['pods "web" is forbidden: status unknown for quota: compute, resources: pods']

- id: pull-secret-not-issued
  title: Service accounts are not getting their image pull secrets
  role: symptom
  category: cluster
  component: openshift-controller-manager
  match: 'Waiting for service account "[^"]+" secrets \(\) to include dockercfg'
  transient: true
  next: Check that openshift-controller-manager was available at this time.
  examples:
    match: ['Waiting for service account "default" secrets () to include dockercfg ...']

- id: pod-security-refused
  title: "{subject|Creating a pod}: forbidden by the security constraints"
  role: cause
  category: cluster
  match: ['unable to validate against any security context constraint', 'is forbidden: violates PodSecurity']
  transient: true
  explains: [replica-missing, replicas-all-missing]
  identity: [subject]
  next: Compare the pod's security context with what its service account and namespace allow.
  examples:
    match: ['pods "web-" is forbidden: unable to validate against any security context constraint', 'pods "web" is forbidden: violates PodSecurity "restricted:latest"']

- id: volume-multi-attach
  title: "Multi-Attach error: volume {volume|} is still attached to another node"
  role: cause
  category: cluster
  component: storage
  match: 'Multi-Attach error for volume(?: "(?P<volume>[^"]+)")?'
  transient: true
  explains: [replica-missing]
  next: Find the VolumeAttachment on the old node, and why it is not released.
  examples:
    match: ['Multi-Attach error for volume "pvc-1" Volume is already exclusively attached to one node']

- id: volume-attach-failed
  title: A volume could not be provisioned or attached
  role: cause
  category: cluster
  component: storage
  match: ['AttachVolume\.Attach failed for volume', '[fF]ailed to provision volume with StorageClass']
  transient: true
  generic: true
  explains: [replica-missing, unschedulable]
  next: Read the CSI driver controller's log.
  examples:
    match: ['AttachVolume.Attach failed for volume "pvc-1" : rpc error: code = DeadlineExceeded', 'failed to provision volume with StorageClass "gp3-csi": rpc error']

- id: volume-source-missing
  title: A pod cannot mount {kind} {name}, which does not exist
  role: cause
  category: cluster
  match: 'MountVolume\.SetUp failed for volume "[^"]+" ?: (?P<kind>secret|configmap) "(?P<name>[^"]+)" not found'
  identity: [name]
  transient: true
  explains: [replica-missing, replicas-all-missing]
  next: Find the controller that should create {name}.
  examples:
    match: ['MountVolume.SetUp failed for volume "cert" : secret "serving-cert" not found']

- id: olm-resolution-failed
  title: "OLM cannot resolve the subscription to {package|a package}: constraints not satisfiable"
  role: cause
  category: cluster
  component: operator-lifecycle-manager
  match: 'constraints not satisfiable: (?:no operators found (?:in|from) (?:package|catalog|channel) (?P<package>[\w.-]+))?'
  identity: [package]
  next: Check that the catalog holds the package and the channel.
  examples:
    match: ['constraints not satisfiable: no operators found in package widgets in the catalog referenced by subscription widgets']

- id: olm-unpack-failed
  title: OLM could not unpack a bundle
  role: cause
  category: cluster
  component: operator-lifecycle-manager
  match: '[bB]undle unpacking failed'
  next: Read the unpack job's pod in the catalog's namespace.
  examples:
    match: ['bundle unpacking failed. Reason: DeadlineExceeded']

- id: credentials-request-failing
  title: The cloud-credential operator is reporting errors for a credentials request
  role: cause
  category: cluster
  component: cloud-credential
  match: ['credentials requests provisioned, [1-9]\d* reporting errors', 'credentials requests are failing to sync']
  transient: true
  explains: [operator-degraded]
  next: Read the cloud-credential-operator's log at this time for the cloud's own error.
  examples:
    match: ['4 of 5 credentials requests provisioned, 1 reporting errors.', '1 of 5 credentials requests are failing to sync.']
    miss: ['4 of 5 credentials requests provisioned, 0 reporting errors.']

- id: insights-gateway-error
  title: The Insights gateway answers uploads with HTTP {status}
  role: cause
  category: infra
  component: insights
  match: 'gateway server reported unexpected error code: (?P<status>\d+)'
  explains: [insights-upload-failed]
  next: The service is outside the cluster. Check its status, and retry when it is back.
  examples:
    match: ['Unable to report: gateway server reported unexpected error code: 503 (request=)']

- id: insights-upload-failed
  title: "The insights operator is down with UploadFailed: it cannot upload its report"
  role: symptom
  category: cluster
  component: insights
  match: ['insights operator may be down or disabled because UploadFailed', 'Unable to report: unable to build request to connect to Insights server']
  explains: [operator-unavailable, operator-degraded]
  next: Read the insights operator's conditions for the gateway's answer.
  examples:
    match: ['The insights operator may be down or disabled because UploadFailed', 'Unable to report: unable to build request to connect to Insights server: EOF']

- id: monitoring-rollout-failed
  title: The monitoring stack's task {task} failed
  role: symptom
  category: cluster
  component: monitoring
  match: '(?P<task>Updating[A-Z]\w+): (?:reconciling|waiting for|creating|syncing)'
  identity: [task]
  transient: true
  explains: [operator-degraded, operator-unavailable]
  next: Find the pod in openshift-monitoring that is not ready, and check its node.
  examples:
    match: ['UpdatingNodeExporter: reconciling node-exporter DaemonSet failed: context deadline exceeded']
