# Conditions of a cluster's objects that no operator's message gives away.

- id: cluster-version-invalid
  title: The ClusterVersion's spec is invalid, so no update is applied
  role: cause
  category: upgrade
  component: cluster-version
  state: {kind: ClusterVersion, condition: Invalid, status: "True"}
  explains: [upgrade-not-acknowledged]
  next: Correct the field of the ClusterVersion's spec that the message names.

- id: ingress-controller-not-admitted
  title: "Ingress controller {name} was not admitted: {reason}"
  role: cause
  category: cluster
  component: ingress
  state: {kind: IngressController, condition: Admitted, status: "False"}
  explains: [canary-failing, route-unreachable]
  next: Correct the spec of IngressController {name}; two controllers cannot share a domain.

- id: hosted-cluster-unavailable
  title: Hosted cluster {name} is not available
  role: symptom
  category: cluster
  component: hypershift
  state: {kind: HostedCluster, condition: Available, status: "False", for: 20m}
  generic: true
  next: Read the pods of its control plane, in namespace {namespace}-{name}.

- id: hosted-release-image-invalid
  title: Hosted cluster {name} cannot use its release image
  role: cause
  category: install
  component: hypershift
  state: {kind: HostedCluster, condition: ValidReleaseImage, status: "False"}
  explains: [hosted-cluster-unavailable]
  next: Check that the release exists, can be pulled, and is one that this HyperShift operator supports.

- id: old-installer-error-dumped
  title: An operator dumps its status, with the errors of revisions that are long over
  role: noise
  match: '\(string\) \(len=\d+\) "installer: (?s:.*)'
  examples:
    match: ['(string) (len=2059) "installer: 1 cmd.go:466] Error getting installer pods on current node master-0"']
