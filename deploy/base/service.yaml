apiVersion: v1
kind: Service
metadata:
  name: lookout
spec:
  ports:
    - {name: webhooks, port: 8080, targetPort: webhooks}
