# Block storage, not NFS: SQLite needs locks and shared memory.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lookout
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
