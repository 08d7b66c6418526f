# The installer, and the services that install clusters.

- id: bootstrap-failed
  title: Bootstrap did not complete
  role: symptom
  category: install
  component: installer
  match: ['Bootstrap failed to complete', 'Failed to wait for bootstrapping to complete']
  generic: true
  stage: cluster bootstrap
  waits_for: [network, etcd, kube-apiserver, kube-controller-manager, kube-scheduler, machine-config, openshift-apiserver]
  next: Read bootkube's journal and the masters' in the installer's log bundle.
  examples:
    match: ['Bootstrap failed to complete: timed out waiting for the condition', 'Failed to wait for bootstrapping to complete.']

- id: api-never-came-up
  title: The Kubernetes API never came up on the bootstrap machine
  role: symptom
  category: install
  component: installer
  match: 'Failed waiting for Kubernetes API'
  explains: [bootstrap-failed, connection-refused, io-timeout]
  stage: cluster bootstrap
  next: Read the release-image and bootkube journals in the installer's log bundle.
  examples:
    match: ['Failed waiting for Kubernetes API. This error usually happens when there is a problem on the bootstrap host']

- id: control-plane-never-came
  title: The control plane's pods never started on the masters
  role: symptom
  category: install
  component: installer
  match: 'error while checking pod status: timed out'
  explains: [bootstrap-failed]
  next: Check that the masters joined; read their kubelet journals in the log bundle.
  examples:
    match: ['Error: error while checking pod status: timed out waiting for the condition']

- id: bootstrap-release-pull-failed
  title: The bootstrap machine cannot pull the release image
  role: cause
  category: install
  component: installer
  match: 'The bootstrap machine failed to download the release image'
  explains: [api-never-came-up]
  next: Read the registry's error that follows; check the pull secret, the proxy and the mirrors.
  examples:
    match: ['level=error msg=The bootstrap machine failed to download the release image']

- id: bootkube-stage-failed
  title: The bootstrap machine's {service} service failed at stage {stage}
  role: symptom
  category: install
  component: installer
  match: 'The (?P<service>[\w-]+) service failed at stage "(?P<stage>[\w-]+)"'
  identity: [service, stage]
  explains: [bootstrap-failed, api-never-came-up]
  next: Read the journal of {service} in the installer's log bundle.
  examples:
    match: ['The bootkube service failed at stage "wait-for-ceo"']

- id: cluster-not-initialized
  title: The cluster's operators did not all come up
  role: symptom
  category: install
  match: ['failed to initialize the cluster', 'Cluster initialization failed because one or more operators', 'Error checking cluster operator Progressing status']
  generic: true
  stage: cluster creation
  waits_for: ['*']
  next: Read the operators' conditions, which the installer prints before this line.
  examples:
    match:
      - 'failed to initialize the cluster: timed out waiting for the condition'
      - 'Cluster initialization failed because one or more operators are not functioning properly.'
      - 'Error checking cluster operator Progressing status: "context deadline exceeded"'

- id: operator-status-dump
  title: "Operator {operator} ended with {condition}={status} ({reason})"
  role: symptom
  category: install
  component: "{operator}"
  match:
    - 'Cluster operator (?P<operator>[a-z-]+) (?P<condition>Degraded) is (?P<status>True) with (?P<reason>\w+)'
    - 'Cluster operator (?P<operator>[a-z-]+) (?P<condition>Available) is (?P<status>False) with (?P<reason>\w+)'
  identity: [operator, reason]
  explains: [bootstrap-failed, cluster-not-initialized]
  next: Read the rest of the condition's message, then the logs of {operator} in the log bundle or must-gather.
  examples:
    match: ['Cluster operator dns Degraded is True with DNSDegraded: DNS default is degraded', 'Cluster operator dns Available is False with DNSUnavailable: no pods']
    miss: ['Cluster operator dns Progressing is True with DNSReportsProgressingIsTrue: Have 0 pods']

- id: machines-not-provisioned
  title: The cloud did not provision the control-plane machines in time
  role: symptom
  category: install
  component: installer
  match: ['machines were not provisioned within', 'failed to provision control-plane machines']
  stage: infrastructure
  next: Read the Cluster API provider's lines in the installer's debug log.
  examples:
    match: ['control-plane machines were not provisioned within 15m0s', 'failed to provision control-plane machines within 15m0s']

- id: infrastructure-not-ready
  title: The cloud's network infrastructure was not ready in time
  role: symptom
  category: install
  component: installer
  match: 'infrastructure was not ready within'
  stage: infrastructure
  next: Read the Cluster API provider's lines in the installer's debug log.
  examples:
    match: ['failed to create cluster: infrastructure was not ready within 15m0s']

- id: workers-missing
  title: Too few worker machines are running
  role: cause
  category: install
  component: machine-api
  match: 'minimum worker replica count \(\d+\) not yet met'
  transient: true
  explains: [unschedulable, route-unreachable, canary-failing, operator-unavailable, replicas-all-missing, monitoring-rollout-failed]
  next: Read the status of the worker Machines, and the machine controller's log.
  examples:
    match: ['minimum worker replica count (2) not yet met: current running replicas 0, waiting for [worker-a]']

- id: install-config-invalid
  title: "The install config is invalid: {field}"
  role: cause
  category: install
  component: installer
  match: '(?:invalid "install-config\.yaml" file|failed to create install config): \[?(?P<field>[\w.\[\]]+): (?:Invalid|Required|Duplicate|Forbidden|Unsupported|Not found|Internal)'
  identity: [field]
  explains: [asset-failed]
  stage: configuration
  next: Correct {field} in install-config.yaml, or in the step that writes it.
  examples:
    match: ['invalid "install-config.yaml" file: platform.aws.region: Required value: region must be specified']

- id: asset-failed
  title: The installer could not create {asset}
  role: wrapper
  category: install
  match: 'failed to (?:fetch|generate asset) "?(?P<asset>[A-Z][\w ]+)"?: '
  examples:
    match: ['failed to fetch Cluster: failed to generate asset "Cluster": failed to create cluster']

- id: baremetal-host-failed
  title: A bare-metal host could not be inspected or provisioned
  role: cause
  category: install
  component: baremetal
  match: ['timeout reached while inspecting the node', 'Image provisioning failed(?:: | \()', 'could not inspect node']
  transient: true
  explains: [bootstrap-failed, machines-not-provisioned, workers-missing]
  next: Read Ironic's log and the host's console.
  examples:
    match: ['timeout reached while inspecting the node', 'Image provisioning failed: Deploy step deploy.write_image failed', 'Image provisioning failed (url: https://example.com/rhcos.qcow2): Deploy step deploy.write_image failed', 'could not inspect: could not inspect node, node is currently ''inspect failed''']

- id: managed-cluster-error-state
  title: The managed cluster went into the error state while installing
  role: symptom
  category: install
  match: ['[cC]luster (?:is in error state|reported invalid state: error)', '[cC]luster[ _]state(?::|=) ?"?error', 'cluster is not ready, state is: error']
  next: Read the cluster's install log, which OCM keeps ("ocm logs" or "rosa logs install").
  examples:
    match: ['cluster is in error state', 'Cluster state: error', 'cluster is not ready, state is: error']
    miss: ['Cluster state: installing']

- id: hosted-cluster-rollout-incomplete
  title: The hosted cluster's version rollout never completed
  role: symptom
  category: install
  component: hypershift
  match: 'hosted cluster version rollout never completed'
  generic: true
  waits_for: ['*']
  next: Read the HostedCluster's and NodePool's conditions in the HyperShift dump.
  examples:
    match: ['error: hosted cluster version rollout never completed']
