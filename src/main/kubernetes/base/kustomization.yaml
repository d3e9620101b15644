apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, state.yaml, service.yaml, network-policy.yaml]
configMapGenerator:
  - name: sluice-rules
    files: [rules.yaml]
    # A constant name lets an edit reach the running pods. A new one would restart them.
    options: {disableNameSuffixHash: true}
