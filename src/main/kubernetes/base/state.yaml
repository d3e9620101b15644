apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sluice-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
