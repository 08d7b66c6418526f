apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: lookout-webhooks
spec:
  to: {kind: Service, name: lookout}
  port: {targetPort: webhooks}
  tls: {termination: edge, insecureEdgeTerminationPolicy: None}
