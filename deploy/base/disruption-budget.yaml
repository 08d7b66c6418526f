# Not minAvailable, with which a lone replica would block every drain.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lookout
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: lookout}
