# Draining, rebooting and updating nodes: the machine-config operator.

- id: drain-blocked-by-budget
  title: A disruption budget blocks the drain, so {pod|a pod} cannot be evicted
  role: cause
  category: upgrade
  component: "{namespace}"
  match:
    - 'evicting pods?/"(?P<pod>[^"]+)" -n "(?P<namespace>[^"]+)"[^:]*: Cannot evict pod as it would violate the pod''s disruption budget'
    - 'Cannot evict pod as it would violate the pod''s disruption budget'
  identity: [namespace]
  transient: true
  explains: [drain-timed-out, eviction-timed-out]
  next: Run "oc get pdb -n {namespace|NAMESPACE}" and find out why no disruption is allowed.
  examples:
    match:
      - 'error when evicting pods/"router-default-5c8f7d9b4-abcde" -n "openshift-ingress" (will retry after 5s): Cannot evict pod as it would violate the pod''s disruption budget.'
      - 'Cannot evict pod as it would violate the pod''s disruption budget.'

- id: eviction-timed-out
  title: Pod {pod} would not leave its node
  role: cause
  category: upgrade
  component: "{namespace}"
  match: 'error when (?:evicting pods?/|waiting for pod )"(?P<pod>[^"]+)"(?: (?:-n|in namespace) "(?P<namespace>[^"]+)")?[^:]*: global timeout reached'
  identity: [pod]
  transient: true
  explains: [drain-timed-out]
  next: Check the pod's disruption budget, finalizers and grace period.
  examples:
    match: ['error when evicting pods/"db-0" -n "shop": global timeout reached: 1m30s']

- id: drain-timed-out
  title: Node {node} could not be drained within an hour
  role: cause
  category: upgrade
  component: machine-config
  match: 'failed to drain node ?: (?P<node>[\w.-]+) after 1 hour'
  explains: [node-degraded]
  stage: drain and reboot
  next: Read the machine-config-controller's log for the pod that would not be evicted.
  examples:
    match: ['failed to drain node: worker-3 after 1 hour. Please see machine-config-controller logs for more information']

- id: pool-not-ready
  title: Machine config pool {pool|} is {state|not ready}, and did not finish its update
  role: symptom
  category: upgrade
  component: machine-config
  match:
    - 'syncRequiredMachineConfigPools: .{0,80}?[pP]ool (?P<pool>[\w-]+) is not ready, retrying\. Status: \(pool (?P<state>degraded): true'
    - 'syncRequiredMachineConfigPools: .{0,80}?(?:[pP]ool (?P<pool>[\w-]+) (?:is not ready|has not progressed)|required (?:MachineConfigPool|pool) (?P<pool>[\w-]+))'
    - 'syncRequiredMachineConfigPools'
  explains: [operator-degraded, pools-did-not-upgrade, upgrade-did-not-complete]
  stage: drain and reboot
  next: Read the pool's NodeDegraded condition, and the machine-config-daemon's log on the node it names.
  examples:
    match:
      - 'timed out waiting for the condition during syncRequiredMachineConfigPools: error pool worker is not ready, retrying.'
      - 'error during syncRequiredMachineConfigPools: [context deadline exceeded]'
      - 'error during syncRequiredMachineConfigPools: error pool worker is not ready, retrying. Status: (pool degraded: true total: 3)'

- id: node-degraded
  title: The machine-config daemon marked {node|its node} degraded
  role: symptom
  category: upgrade
  component: machine-config
  match: ['Node (?P<node>[\w.-]+) is reporting: ', 'Marking Degraded due to: ']
  generic: true
  explains: [pool-not-ready]
  stage: drain and reboot
  next: Read the reason that follows, and the machine-config-daemon's log.
  examples:
    match: ['Node worker-0 is reporting: "reboot command failed"', 'Marking Degraded due to: "reboot command failed"']

- id: on-disk-state-differs
  title: A node's disk differs from its machine config
  role: cause
  category: upgrade
  component: machine-config
  match: 'unexpected on-disk state validating against'
  explains: [node-degraded]
  next: Read which file, unit or OS image differs; the rest of the message says.
  examples:
    match: ['unexpected on-disk state validating against rendered-worker-0123456789abcdef0123456789abcdef']

- id: file-content-mismatch
  title: "{file} on a node differs from its machine config"
  role: cause
  category: upgrade
  component: machine-config
  match: '(?:content|mode) mismatch for file:? "?(?P<file>/[^\s";]+)'
  identity: [file]
  explains: [on-disk-state-differs]
  next: Find what changed {file}, then restore it or force the update.
  examples:
    match: ['content mismatch for file "/etc/chrony.conf"']

- id: wrong-os-booted
  title: A node booted another OS image than the one it should
  role: cause
  category: upgrade
  component: machine-config
  match: 'expected target osImageURL'
  explains: [on-disk-state-differs]
  next: Read the journal of ostree-finalize-staged from the node's previous boot.
  examples:
    match: ['expected target osImageURL "quay.io/example/os@sha256:aa", have "quay.io/example/os@sha256:bb"']

- id: os-update-failed
  title: The OS update of a node failed
  role: cause
  category: upgrade
  component: machine-config
  match: ['[fF]ailed to update OS to ', 'error running rpm-ostree (?P<verb>[a-z-]+)']
  identity: [verb]
  generic: true
  explains: [node-degraded]
  next: Read rpm-ostree's own error at the end of the message, and its journal.
  examples:
    match: ['failed to update OS to quay.io/example/os@sha256:aa: exit status 1', 'error running rpm-ostree update --install kernel-rt: exit status 1']

- id: os-packages-missing
  title: "rpm-ostree cannot find or resolve packages: {packages|see the message}"
  role: cause
  category: upgrade
  component: machine-config
  owner: RHCOS
  match: ['Packages not found: (?P<packages>[\w., +-]+)', 'Could not depsolve transaction']
  identity: [packages]
  explains: [os-update-failed]
  next: Check that the extensions image belongs to this OS image.
  examples:
    match: ['error: Packages not found: kernel-rt-core', 'error: Could not depsolve transaction; 1 problem detected:']

- id: host-command-failed
  title: The machine-config daemon could not run {command} on a node
  role: cause
  category: upgrade
  component: machine-config
  match: 'failed to run command (?P<command>\S+) \(\d+ tries\)'
  identity: [command]
  generic: true
  explains: [node-degraded, os-update-failed]
  next: Read the command's own error at the end of the message.
  examples:
    match: ['failed to run command podman (6 tries): exit status 125']

- id: config-not-reconcilable
  title: A machine config change cannot be applied to running nodes
  role: cause
  category: upgrade
  component: machine-config
  match: 'can''t reconcile config '
  explains: [node-degraded]
  next: Revert the part of the MachineConfig that the message names.
  examples:
    match: ['can''t reconcile config rendered-worker-1 with rendered-worker-2: ignition disks section contains changes']

- id: config-render-failed
  title: The configuration of pool {pool} could not be rendered
  role: cause
  category: upgrade
  component: machine-config
  match: 'Failed to render configuration for pool (?P<pool>[\w-]+)'
  explains: [pool-not-ready]
  next: Find the MachineConfig that the rest of the message names.
  examples:
    match: ['Failed to render configuration for pool infra: parsing Ignition config failed']

- id: rendered-config-missing
  title: Nodes ask for a rendered {pool} config that does not exist
  role: cause
  category: install
  component: machine-config
  match: 'machineconfig\.machineconfiguration\.openshift\.io "rendered-(?P<pool>[\w-]+)-[0-9a-f]+" not found'
  explains: [node-degraded]
  next: Compare /etc/mcs-machine-config-content.json on a node with the config that the controller rendered.
  examples:
    match: ['machineconfig.machineconfiguration.openshift.io "rendered-worker-0123456789abcdef" not found']

- id: bootstrap-config-mismatch
  title: The bootstrap and the cluster rendered different machine configs
  role: cause
  category: install
  component: machine-config
  match: '[bB]ootstrap generated MC \S+ (?:(?:and|vs) [iI]n-cluster generated MC|does not match in-cluster MC)'
  explains: [node-degraded, rendered-config-missing]
  next: Read /etc/machine-config-daemon/bootstrapconfigdiff on a master.
  examples:
    match:
      - 'bootstrap generated MC rendered-master-1 and in-cluster generated MC rendered-master-2 for this node do not match'
      - 'Bootstrap generated MC rendered-master-1 vs In-cluster generated MC rendered-master-2 diffs:'
      - 'bootstrap generated MC rendered-master-1 does not match in-cluster MC generated by the controller'

- id: pool-lags-controller
  title: A pool's configuration comes from an older controller
  role: symptom
  category: upgrade
  component: machine-config
  match: '(?:controller version|osImageURL|release image version) mismatch for '
  transient: true
  explains: [pool-not-ready]
  next: Find the node that keeps the pool from finishing.
  examples:
    match: ['controller version mismatch for rendered-master-1 expected abc has def']

- id: daemonset-rollout-stuck
  title: The machine-config daemons did not roll out
  role: symptom
  category: upgrade
  component: machine-config
  match: 'during waitForDaemonsetRollout'
  explains: [operator-degraded]
  next: Look for a node that is not ready.
  examples:
    match: ['error during waitForDaemonsetRollout: [context deadline exceeded, daemonset machine-config-daemon is not ready.]']
