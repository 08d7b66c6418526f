apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: lookout
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: lookout}
  podMetricsEndpoints:
    - {port: web, interval: 30s}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lookout-metrics
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: lookout}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8081}]
      from:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: [openshift-user-workload-monitoring, monitoring]
