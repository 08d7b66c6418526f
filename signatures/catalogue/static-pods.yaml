# Rollout of kube-apiserver, etcd, the controller manager and the scheduler.
# Most of the wording is library-go's.

- id: static-pod-missing
  title: "{pod} revision {revision} never started on {node|its node}: the static pod did not show up"
  role: cause
  category: upgrade
  component: "{pod}"
  owner: Node / Kubelet
  match: 'static pod: "(?P<pod>[^"]+)" in namespace: "[^"]+" for revision: (?P<revision>\d+) on node: "(?P<node>[^"]+)" didn''t show up(?:, waited: \w+)?'
  identity: [pod]
  explains: [guard-missing-operand, rollout-incomplete, operator-degraded, wait-timed-out, probe-failed, connection-refused, sandbox-failed]
  stage: control plane
  next: Read the kubelet journal of {node} from the time the installer pod finished.
  examples:
    match: ['static pod lifecycle failure - static pod: "etcd" in namespace: "openshift-etcd" for revision: 4 on node: "master-2" didn''t show up, waited: 2m30s']
    miss: ['static pod "etcd" for revision 4 on node "master-2" is ready']

- id: installer-pod-failed
  title: An installer pod failed on revision {revision}
  role: symptom
  category: upgrade
  match: 'nodes are failing on revision (?P<revision>\d+)'
  transient: true
  explains: [rollout-incomplete, operator-degraded]
  stage: control plane
  next: Read the installer pod's termination message, which follows this line.
  examples:
    match: ['NodeInstallerDegraded: 1 nodes are failing on revision 7:']

- id: installer-pod-died
  title: An installer pod died without a message
  role: symptom
  category: upgrade
  match: 'no detailed termination message, see'
  transient: true
  explains: [installer-pod-failed]
  next: Check whether the node rebooted while the installer pod ran.
  examples:
    match: ['NodeInstallerDegraded: no detailed termination message, see `oc get -oyaml -n "openshift-etcd" pods "installer-3-master-0"`']

- id: installer-pod-no-api
  title: An installer pod could not reach the API server
  role: cause
  category: upgrade
  component: kube-apiserver
  match:
    - 'Error getting installer pods on current node'
    - 'pods\?labelSelector=app%3Dinstaller": (?:net/http: TLS handshake timeout|dial tcp|context deadline)'
  transient: true
  explains: [installer-pod-failed, tls-handshake-timeout, connection-refused]
  next: Check the service network on the installer pod's node, and whether the API server was restarting.
  examples:
    match:
      - 'Error getting installer pods on current node master-0: Get "https://172.30.0.1:443/api": dial tcp 172.30.0.1:443: i/o timeout'
      - 'Get "https://172.30.0.1:443/api/v1/namespaces/openshift-etcd/pods?labelSelector=app%3Dinstaller": net/http: TLS handshake timeout'

- id: guard-missing-operand
  title: The guard finds no static pod on {node|a master}
  role: symptom
  category: upgrade
  match: 'Missing operand on node(?: (?P<node>[\w.<>-]*[\w>]))?'
  transient: true
  generic: true
  explains: [operator-degraded]
  next: Read the installer pod's log and the kubelet journal on {node|each master}.
  examples:
    match: ['GuardControllerDegraded: Missing operand on node master-2']

- id: revision-inputs-missing
  title: A static pod revision lacks its config maps or secrets
  role: cause
  category: cluster
  match: 'missing required resources: '
  transient: true
  generic: true
  explains: [guard-missing-operand, rollout-incomplete]
  next: Read the operator's log for the controller that should create them.
  examples:
    match: ['InstallerControllerDegraded: missing required resources: [secrets: etcd-all-certs-2]']

- id: operand-waiting
  title: Container {container} of a static pod is not starting
  role: symptom
  category: cluster
  component: "{container}"
  match: 'container "(?P<container>[^"]+)" is waiting: (?P<reason>\w+)'
  none: ['is waiting: (?:PodInitializing|ContainerCreating)']
  identity: [container, reason]
  transient: true
  explains: [operator-degraded, container-back-off]
  next: Read the previous log of {container}.
  examples:
    match: ['StaticPodsDegraded: pod/etcd-master-0 container "etcd" is waiting: CrashLoopBackOff: back-off 5m0s']
    miss: ['pod/etcd-master-0 container "etcd" is waiting: PodInitializing: ']

- id: operand-terminated
  title: Container {container} of a static pod exited
  role: symptom
  category: cluster
  component: "{container}"
  match: 'container "(?P<container>[^"]+)" is terminated: (?P<reason>Error|OOMKilled)'
  identity: [container, reason]
  transient: true
  explains: [operator-degraded]
  next: Read the log tail that follows this line, or the previous log of {container}.
  examples:
    match: ['StaticPodsDegraded: pod/kube-scheduler-master-1 container "kube-scheduler" is terminated: Error: ']

- id: static-pod-fallback
  title: The API server fell back to its last good revision
  role: symptom
  category: upgrade
  component: kube-apiserver
  match: ['fallback to last-known-good revision', 'was rolled back to revision']
  explains: [rollout-incomplete, operator-degraded]
  next: Read the reason that follows, then the startup-monitor's log.
  examples:
    match:
      - 'fallback to last-known-good revision 5 took place after: waiting for kube-apiserver static pod to listen on port 6443'
      - 'a static pod kube-apiserver-sno was rolled back to revision 5 due to waiting for the pod'

- id: rollout-incomplete
  title: Revision {revision} has not reached every master
  role: symptom
  category: upgrade
  match: 'nodes have achieved new revision(?: (?P<revision>\d+))?'
  transient: true
  generic: true
  explains: [wait-timed-out]
  stage: control plane
  next: Compare currentRevision and targetRevision in the operator's nodeStatuses.
  examples:
    match: ['NodeInstallerProgressing: 3 nodes are at revision 4; 0 nodes have achieved new revision 5']

- id: master-not-ready
  title: Master {node} is not ready
  role: symptom
  category: cluster
  owner: Node / Kubelet
  match: 'The master nodes not ready: node "(?P<node>[^"]+)"'
  transient: true
  explains: [etcd-member-unhealthy, guard-missing-operand, replica-missing, daemonset-rollout-stuck, operator-degraded, etcd-quorum-at-risk, pool-not-ready]
  next: Read the reason after "because", then the kubelet journal of {node}.
  examples:
    match: ['NodeControllerDegraded: The master nodes not ready: node "master-0" not ready since 2024-03-01 10:00:00 +0000 UTC because KubeletNotReady']

- id: old-apiserver-not-terminated
  title: The kubelet started a new kube-apiserver before ending the old one
  role: cause
  category: upgrade
  component: kube-apiserver
  owner: Node / Kubelet
  match: 'kubelet did not terminate old kube-apiserver before new one'
  # The sentence is also part of the pod's start script.
  none: ['echo ', 'before new one\.?"']
  explains: [apiserver-killed]
  next: Read the kubelet and CRI-O journals of the API server's node around this time.
  examples:
    match: ['2024-03-01T10:00:00+00:00 kubelet did not terminate old kube-apiserver before new one']
    miss: ['echo "$(date -Iseconds -u) kubelet did not terminate old kube-apiserver before new one" >> /var/log/kube-apiserver/termination.log']

- id: apiserver-killed
  title: An API server did not shut down gracefully
  role: symptom
  category: cluster
  component: kube-apiserver
  match: 'did not terminate gracefully'
  transient: true
  next: Read the API server's termination log under static-pods/kube-apiserver.
  examples:
    match: ['Previous pod kube-apiserver-master-0 started at 2024-03-01 10:00:00 did not terminate gracefully']

- id: etcd-endpoints-missing
  title: No etcd endpoint addresses are known
  role: symptom
  category: cluster
  component: etcd
  match: 'no etcd endpoint addresses found'
  transient: true
  explains: [revision-inputs-missing, guard-missing-operand]
  next: Read the etcd operator's conditions.
  examples:
    match: ['ConfigObservationDegraded: configmaps openshift-etcd/etcd-endpoints: no etcd endpoint addresses found']
