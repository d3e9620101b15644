apiVersion: v1
kind: Service
metadata:
  name: sluice
spec:
  selector: {app: sluice}
  ports:
    - {name: http, port: 8080, targetPort: http}
    # Istio chooses HTTP/2 by this name. Both lead to the same port of the pod.
    - {name: grpc, port: 8081, targetPort: http}
