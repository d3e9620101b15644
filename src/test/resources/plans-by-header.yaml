# Plans for a SaaS API. Whatever authenticates callers sets X-Client-Id and X-Plan.
headers:
  tier: X-Plan

rules:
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
