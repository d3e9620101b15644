# Plans for a SaaS API. A signed token says who the customer is, and which plan they have.
identity:
  jwt:
    keys: https://issuer.example/jwks.json
    issuer: https://issuer.example
    audience: api
    claims: {client: sub, tier: plan}

rules:
  - name: signed-in
    except: {client: "*"}
    limits: 0/s
    status: 401
    message: A valid token is required

  # Smooths each customer's traffic.
  - name: plan
    limits: [60/minute, 1000/hour]
    overrides:
      - {match: {client: acme}, limits: [6000/minute]}
      - {match: {tier: pro}, limits: [600/minute, 20000/hour]}
      - {match: {path: /reports/export}, cost: 10}

  # What the customer pays for: a calendar month, in a few bytes however large the quota.
  - name: quota
    algorithm: fixed-window
    limits: 50000/month
    status: 402
    message: The monthly quota is used up
    overrides:
      - {match: {client: acme}, limits: unlimited}
      - {match: {tier: pro}, limits: 2000000/month}

  # Protects the backend from all customers together.
  - name: backend
    per: global
    algorithm: token-bucket
    limits: 2000/s burst 4000
