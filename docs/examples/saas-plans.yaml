# Plans for a SaaS API. The customer's API key says who they are, and which plan they have. A signed token can do the same.
identity:
  api-keys: {file: keys.yaml}

tiers:
  - {name: pro, match: {tier: pro}}

rules:
  - name: signed-in
    except: {client: "*"}
    limits: 0/s
    status: 401
    message: A valid API key is required

  # Smooths each customer's traffic.
  - name: plan
    limits: [60/minute, 1000/hour]
    overrides:
      - {match: {tier: pro}, limits: [600/minute, 20000/hour]}
      - {match: {path: /reports/export}, cost: 10}

  # What the customer pays for: a calendar month, in a few bytes however large the quota.
  - name: quota
    algorithm: fixed-window
    limits: 50000/month
    status: 402
    message: The monthly quota is used up
    notify-at: 80%
    overrides:
      - {match: {tier: pro}, limits: 2000000/month}

  # Protects the backend from all customers together.
  - name: backend
    per: global
    algorithm: token-bucket
    limits: 2000/s burst 4000

# `sluice validate` runs these.
tests:
  - {request: {path: /orders, ip: 203.0.113.7}, admits: 0}
  - {request: {path: /orders, client: acme}, meets: [plan, quota, backend], admits: 60}
  - {request: {path: /reports/export, client: globex, tier: pro}, admits: 60}
