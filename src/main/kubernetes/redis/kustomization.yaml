# Three replicas that share their limits through one Redis. With a Redis of your own, drop redis.yaml and set the host.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, redis.yaml]
replicas:
  - {name: sluice, count: 3}
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: sluice
      spec:
        template:
          spec:
            containers:
              - name: sluice
                env:
                  - {name: QUARKUS_REDIS_HOSTS, value: "redis://sluice-redis:6379"}
