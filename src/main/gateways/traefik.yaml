# Sluice in front of a backend, for Traefik's file provider. Set the two addresses.
# Traefik shows RateLimit headers on refusals only, and answers 500 when Sluice is down.
http:
  routers:
    api:
      rule: PathPrefix(`/`)
      middlewares: [drop-identity, sluice]
      service: backend

  middlewares:
    # IDENTITY: to limit by user, put your authentication between these two middlewares and have it set X-Client-Id
    # (headerField of basicAuth, or authResponseHeaders of forwardAuth).
    drop-identity:
      headers:
        customRequestHeaders:
          X-Client-Id: ""
          # A CDN would pass on the client's own. Without them, Traefik describes the real request.
          X-Forwarded-Uri: ""
          X-Forwarded-Method: ""
          X-Forwarded-Host: ""
    sluice:
      forwardAuth:
        address: http://127.0.0.1:8080/v1/forward-auth?return-host
        # This gives the backend a true X-Forwarded-Host in place of the one that was removed above.
        authResponseHeaders: [X-Forwarded-Host]
        # Behind a CDN, list it in the entry point's forwardedHeaders.trustedIPs and in sluice.trusted-proxies.
        trustForwardHeader: true
        authRequestHeaders: [X-Client-Id, Authorization, X-Api-Key, Origin, Access-Control-Request-Method, traceparent]

  services:
    backend:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:9000
