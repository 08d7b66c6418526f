apiVersion: policy/v1
items:
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: image-registry
    namespace: openshift-image-registry
  spec:
    minAvailable: 1
  status:
    currentHealthy: 1
    desiredHealthy: 1
    disruptionsAllowed: 0
    expectedPods: 1
kind: PodDisruptionBudgetList
