apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata:
  name: version
status:
  conditions:
  - lastTransitionTime: "2025-11-18T09:44:50Z"
    message: 'Cluster operator machine-config is degraded'
    reason: ClusterOperatorDegraded
    status: "True"
    type: Failing
  - lastTransitionTime: "2025-11-18T07:45:50Z"
    message: 'Unable to apply 4.19.0-0.nightly-2025-11-18-031500: the cluster operator
      machine-config is degraded'
    reason: ClusterOperatorDegraded
    status: "True"
    type: Progressing
  history:
  - startedTime: "2025-11-18T07:45:50Z"
    state: Partial
    version: 4.19.0-0.nightly-2025-11-18-031500
  - completionTime: "2025-11-18T07:43:50Z"
    state: Completed
    version: 4.18.27
