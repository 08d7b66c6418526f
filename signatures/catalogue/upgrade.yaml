# The cluster version operator and the upgrade test.

- id: operator-degraded
  title: Cluster operator {operator} is degraded
  role: symptom
  category: cluster
  component: "{operator}"
  match:
    - 'Cluster operators? (?P<operator>[a-z-]+(?:, [a-z-]+)*) (?:is|are) (?:degraded|reporting a failure)'
    - '^Operator upgrade (?P<operator>[a-z-]+)$' # the test that fails when it is
  identity: [operator]
  transient: true
  explains: [operators-overdue, upgrade-did-not-complete, cluster-not-initialized, wait-timed-out]
  next: Read the message of the operator's Degraded condition.
  examples:
    match: ['Cluster operator dns is degraded', 'Cluster operators dns, etcd are degraded', 'Operator upgrade dns']

- id: operator-unavailable
  title: "Cluster operators not available: {operator}"
  role: symptom
  category: cluster
  component: "{operator}"
  match: 'Cluster operators? (?P<operator>[a-z-]+(?:, [a-z-]+)*) (?:is|are) not available'
  identity: [operator]
  transient: true
  explains: [operators-overdue, upgrade-did-not-complete, cluster-not-initialized, wait-timed-out]
  next: Read the message of the operator's Available condition. If there are many, check that workers joined.
  examples:
    match: ['Cluster operator console is not available', 'Cluster operators console, ingress are not available']

- id: operators-overdue
  title: The update has waited too long for {operator}
  role: symptom
  category: upgrade
  component: "{operator}"
  match: ['wait has exceeded \d+ minutes for these operators: (?P<operator>[a-z-]+(?:, [a-z-]+)*)', 'waiting on (?P<operator>[a-z-]+(?:, [a-z-]+)*) over \d+ minutes']
  identity: [operator]
  explains: [upgrade-did-not-complete]
  stage: operators
  next: Read the Progressing and Degraded conditions of {operator}.
  examples:
    match: ['wait has exceeded 40 minutes for these operators: network', 'Working towards 4.19.2: waiting on network over 30 minutes which is longer than expected']

- id: operator-still-updating
  title: An operator is still working towards the new version
  role: symptom
  category: upgrade
  match: 'Operator Progressing=True \('
  transient: true
  generic: true
  next: Read that operator's log.
  examples:
    match: ['Operator Progressing=True (): Working towards 4.19.2']

- id: manifest-refused
  title: "Could not update {kind} {name}: {reason|the API server refuses it}"
  role: cause
  category: upgrade
  component: "{namespace}"
  match: 'Could not update (?P<kind>[a-z]+) "(?P<name>(?:(?P<namespace>[^"/]+)/)?[^"]+)" \(\d+ of \d+\)(?:: (?P<reason>[^:"\n]{1,90}))?'
  identity: [kind, name]
  transient: true
  explains: [upgrade-did-not-complete, cluster-not-initialized, operator-degraded]
  next: Read the cluster-version-operator's log for the API server's own error about {name}.
  examples:
    match: ['Could not update deployment "openshift-dns-operator/dns-operator" (512 of 900): the object is invalid']

- id: release-unsigned
  title: The release image's signature cannot be verified
  role: cause
  category: upgrade
  component: version
  match: 'The update cannot be verified'
  explains: [release-not-retrieved, upgrade-not-acknowledged]
  stage: pre-check
  next: Check that the release is signed with a key that the cluster trusts and that the signature store is reachable.
  examples:
    match: ['The update cannot be verified: unable to verify sha256:aa against keyrings: verifier-public-key-redhat']

- id: release-not-retrieved
  title: The release image could not be downloaded
  role: cause
  category: upgrade
  component: version
  match: 'Unable to download and prepare the update'
  explains: [upgrade-not-acknowledged]
  stage: pre-check
  next: Read the events of the version-* pod in openshift-cluster-version.
  examples:
    match: ['Unable to download and prepare the update: deadline exceeded, reason: "DeadlineExceeded"']

- id: upgrade-precondition-failed
  title: "The update is refused by precondition {check}: {reason}"
  role: cause
  category: upgrade
  component: version
  match: 'Precondition "(?P<check>\w+)" failed because of "(?P<reason>[\w:]+)"'
  none: ['Forced through blocking failures']
  identity: [check, reason]
  transient: true
  explains: [upgrade-not-acknowledged]
  stage: pre-check
  next: Resolve what the rest of the message asks for, then request the update again.
  examples:
    match: ['Precondition "ClusterVersionUpgradeable" failed because of "AdminAckRequired": see the release notes']
    miss: ['Forced through blocking failures: Precondition "ClusterVersionRecommendedUpdate" failed because of "NoChannel"']

- id: upgrade-not-acknowledged
  title: The cluster never started the upgrade
  role: symptom
  category: upgrade
  component: version
  match: 'Cluster did not acknowledge request to upgrade in a reasonable time'
  stage: pre-check
  next: Read ClusterVersion's ReleaseAccepted condition.
  examples:
    match: ['Cluster did not acknowledge request to upgrade in a reasonable time: timed out waiting for the condition']

- id: upgrade-did-not-complete
  title: The upgrade did not complete
  role: symptom
  category: upgrade
  match: ['Cluster did not complete upgrade', 'cluster is still being upgraded']
  generic: true
  stage: operators
  waits_for: ['*']
  next: Read ClusterVersion's Failing condition, then the operator that it names.
  examples:
    match: ['Cluster did not complete upgrade: timed out waiting for the condition', 'cluster is still being upgraded: quay.io/example/release']

- id: pools-did-not-upgrade
  title: The machine config pools did not finish the upgrade
  role: symptom
  category: upgrade
  component: machine-config
  match: 'Pools did not complete upgrade'
  stage: drain and reboot
  waits_for: [machine-config]
  next: Read the worker pool's conditions and the machine-config-controller's log.
  examples:
    match: ['Pools did not complete upgrade: timed out waiting for the condition']

- id: wait-timed-out
  title: A wait for {resource} timed out
  role: symptom
  match: 'timed out waiting for the condition on (?P<resource>[\w.-]+/[\w.-]+)'
  identity: [resource]
  generic: true
  next: Read the conditions of {resource}.
  examples:
    match: ['error: timed out waiting for the condition on clusteroperators/etcd']
