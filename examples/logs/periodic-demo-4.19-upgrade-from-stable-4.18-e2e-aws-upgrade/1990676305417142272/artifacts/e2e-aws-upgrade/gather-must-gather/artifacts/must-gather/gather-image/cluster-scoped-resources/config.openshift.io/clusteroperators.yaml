apiVersion: config.openshift.io/v1
items:
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: authentication
  status:
    conditions:
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "False"
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: etcd
  status:
    conditions:
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "False"
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: image-registry
  status:
    conditions:
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "False"
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: ingress
  status:
    conditions:
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "False"
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: kube-apiserver
  status:
    conditions:
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "False"
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: machine-config
  status:
    conditions:
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2025-11-18T09:43:50Z"
      message: 'Unable to apply 4.19.0-0.nightly-2025-11-18-031500: error during
        syncRequiredMachineConfigPools: [context deadline exceeded, MachineConfigPool worker is not
        ready, retrying. Status: (pool degraded: true total: 2, ready 1, updated: 1, unavailable:
        1)]'
      reason: RequiredPoolsFailed
      status: "True"
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: network
  status:
    conditions:
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2025-11-18T07:29:50Z"
      reason: AsExpected
      status: "False"
      type: Degraded
kind: ClusterOperatorList
