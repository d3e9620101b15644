apiVersion: v1
kind: Service
metadata:
  name: sluice
spec:
  selector: {app: sluice}
  ports:
    - {name: http, port: 8080, targetPort: http}
