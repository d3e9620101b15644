server:
  address: 127.0.0.1
spring:
  data:
    redis:
      host: 127.0.0.1
      port: 18010
  cloud:
    gateway:
      server:
        webflux:
          routes:
            - id: backend
              uri: http://127.0.0.1:18009
              predicates:
                - Path=/**
              filters:
                - name: RequestRateLimiter
                  args:
                    redis-rate-limiter.replenishRate: 1000
                    redis-rate-limiter.burstCapacity: 1000
logging:
  level:
    root: warn
