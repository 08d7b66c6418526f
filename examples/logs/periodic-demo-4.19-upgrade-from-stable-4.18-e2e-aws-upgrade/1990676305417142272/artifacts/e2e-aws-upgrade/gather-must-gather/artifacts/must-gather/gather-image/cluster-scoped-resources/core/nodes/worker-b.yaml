apiVersion: v1
kind: Node
metadata:
  annotations:
    machineconfiguration.openshift.io/currentConfig: rendered-worker-3f1c9a7e
    machineconfiguration.openshift.io/desiredConfig: rendered-worker-b82d60c4
    machineconfiguration.openshift.io/reason: 'failed to drain node: worker-b after 1 hour.
      Please see machine-config-controller logs for more information'
    machineconfiguration.openshift.io/state: Degraded
  creationTimestamp: "2025-11-18T07:24:10Z"
  labels:
    node-role.kubernetes.io/worker: ""
  name: worker-b
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    timeAdded: "2025-11-18T08:42:50Z"
  unschedulable: true
status:
  conditions:
  - lastTransitionTime: "2025-11-18T07:25:02Z"
    message: kubelet is posting ready status
    reason: KubeletReady
    status: "True"
    type: Ready
