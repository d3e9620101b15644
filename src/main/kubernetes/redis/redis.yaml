# One Redis, which writes its data to a volume every second.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sluice-redis
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice-redis
spec:
  replicas: 1
  # Two at once would each count half of the requests.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: sluice-redis}
  template:
    metadata:
      labels: {app: sluice-redis}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: sluice-redis}
      containers:
        - name: redis
          image: redis:7.2
          args: [--save, "", --appendonly, "yes", --dir, /data, --maxmemory, 256mb, --maxmemory-policy, noeviction]
          volumeMounts:
            - {name: data, mountPath: /data}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 512Mi}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
---
apiVersion: v1
kind: Service
metadata:
  name: sluice-redis
spec:
  selector: {app: sluice-redis}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sluice-redis
spec:
  podSelector:
    matchLabels: {app: sluice-redis}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: sluice}
