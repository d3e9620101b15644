apiVersion: v1
kind: Service
metadata:
  name: sluice
spec:
  selector: {app: sluice}
  # Both lead to the same port of the pod. An Istio sidecar speaks the first one's protocol to that port, so gRPC must
  # come first. Every route of Sluice also works over HTTP/2.
  ports:
    - {name: grpc, port: 8081, targetPort: http}
    - {name: http, port: 8080, targetPort: http}
