apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lookout
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: lookout}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080}]
