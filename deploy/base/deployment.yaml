apiVersion: apps/v1
kind: Deployment
metadata:
  name: lookout
spec:
  replicas: 1
  strategy:
    type: Recreate # SQLite serves one process
  template:
    spec:
      serviceAccountName: lookout
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40 # queue.grace, 10 s more, and some to spare
      # No user or group is named, so that OpenShift can choose them.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: lookout
          image: lookout
          args: [serve, --config=/etc/lookout/config/lookout.yaml, --signatures=/etc/lookout/signatures]
          envFrom:
            - secretRef: {name: lookout, optional: true}
          env:
            - name: LOOKOUT_DB
              value: /var/lib/lookout/lookout.db
            - name: GOMEMLIMIT
              value: 1700MiB # under the limit below
          ports:
            - {name: webhooks, containerPort: 8080}
            - {name: web, containerPort: 8081}
          startupProbe: # nothing listens until migrations are done
            httpGet: {path: /healthz, port: webhooks}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: webhooks}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: webhooks}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/lookout/config, readOnly: true}
            - {name: signatures, mountPath: /etc/lookout/signatures, readOnly: true}
            - {name: data, mountPath: /var/lib/lookout}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: lookout}
        - name: signatures
          configMap: {name: lookout-signatures, optional: true}
        - name: data
          persistentVolumeClaim: {claimName: lookout}
        - name: tmp # for the copies that forget and db backup make
          emptyDir: {}
