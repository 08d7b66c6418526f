apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  name: worker
status:
  conditions:
  - lastTransitionTime: "2025-11-18T09:42:50Z"
    message: 'Node worker-b is reporting: "failed to drain node: worker-b after 1 hour. Please see
      machine-config-controller logs for more information"'
    reason: 1 nodes are reporting degraded status on sync
    status: "True"
    type: NodeDegraded
  - lastTransitionTime: "2025-11-18T09:42:50Z"
    reason: NodeDegraded
    status: "True"
    type: Degraded
  degradedMachineCount: 1
  machineCount: 2
  updatedMachineCount: 1
