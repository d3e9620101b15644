# Before calling the model, charge an estimate:  {"api": "chat", "client": "ana", "cost": 1500}
# Afterwards, settle the difference on the token rules alone:
#   used more:  {"api": "chat", "client": "ana", "cost": 700, "mode": "force", "rules": ["tokens", "daily-tokens"]}
#   used less:  the same with "mode": "refund"
rules:
  - name: calls
    match: {api: chat}
    cost: 1
    limits: 60/minute

  - name: tokens
    match: {api: chat}
    algorithm: token-bucket
    limits: 40000/minute burst 100000

  - name: daily-tokens
    match: {api: chat}
    algorithm: fixed-window
    limits: 2000000/day
