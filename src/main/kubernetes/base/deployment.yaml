apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
spec:
  # Without Redis each pod counts for itself, so more replicas would multiply the limits. See ../redis.
  replicas: 1
  # One pod at a time can use the state directory.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: sluice}
  template:
    metadata:
      labels: {app: sluice}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/path: /q/metrics
        prometheus.io/port: "8080"
    spec:
      # The shutdown delay, plus 10 s for requests under way, plus time to return leases.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sluice
          image: sluice:0.4.0
          # Counters get half of this heap. Under a flood, the process can take twice its heap plus 160 MB.
          args: [-Xmx320m]
          resources:
            requests: {cpu: 500m, memory: 800Mi}
            limits: {memory: 800Mi}
          ports:
            - {name: http, containerPort: 8080}
          env:
            - {name: SLUICE_RULES, value: /etc/sluice/rules.yaml}
            - {name: SLUICE_STATE_DIR, value: /var/lib/sluice/state}
            # Set this to your pod network. The NetworkPolicy narrows it to the pods that you label.
            # An Istio sidecar calls from 127.0.0.6.
            - {name: SLUICE_CALLERS, value: "10.0.0.0/8,127.0.0.1,127.0.0.6"}
            # Long enough for the readiness probe to fail and for balancers to hear of it.
            - {name: QUARKUS_SHUTDOWN_DELAY, value: 10s}
            - name: SLUICE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: sluice, key: admin-token, optional: true}
          startupProbe:
            httpGet: {path: /q/health/started, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /q/health/ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /q/health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # A whole folder: a subPath mount would never see an edit.
            - {name: rules, mountPath: /etc/sluice, readOnly: true}
            - {name: state, mountPath: /var/lib/sluice}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: rules
          configMap: {name: sluice-rules}
        - name: state
          persistentVolumeClaim: {claimName: sluice-state}
        - name: tmp
          emptyDir: {}
