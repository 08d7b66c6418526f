apiVersion: apps/v1
kind: Deployment
metadata:
  name: lookout
spec:
  replicas: 3
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: lookout}
      containers:
        - name: lookout
          env:
            - name: LOOKOUT_DB
              value: null
              valueFrom:
                secretKeyRef: {name: lookout-db, key: address}
          lifecycle:
            preStop: # until routers have stopped sending webhooks here
              sleep: {seconds: 5}
          volumeMounts:
            - {mountPath: /var/lib/lookout, $patch: delete}
      volumes:
        - {name: data, $patch: delete}
