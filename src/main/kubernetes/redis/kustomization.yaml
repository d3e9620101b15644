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
        strategy: {type: RollingUpdate}
        template:
          spec:
            # Redis has the counters. A pod's own directory only carries it through a restart during an outage.
            volumes:
              - {name: state, persistentVolumeClaim: null, emptyDir: {}}
            containers:
              - name: sluice
                env:
                  - {name: QUARKUS_REDIS_HOSTS, value: "redis://sluice-redis:6379"}
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: sluice-state
