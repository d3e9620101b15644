# A caller can speak for any client and refund any charge, so only labelled pods and Prometheus get in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sluice
spec:
  podSelector:
    matchLabels: {app: sluice}
  policyTypes: [Ingress]
  ingress:
    - from:
        # Gateways usually run in a namespace of their own.
        - namespaceSelector: {}
          podSelector:
            matchLabels: {sluice-caller: "true"}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
          podSelector:
            matchLabels: {app.kubernetes.io/name: prometheus}
      ports:
        - port: http
