# Behind the proxy, the backend reports the tokens that it used in an X-Sluice-Cost header or trailer.
# Without it, ask /v1/check before calling the model, with an estimate if you have one:
#   {"path": "/chat", "client": "ana", "cost": 1500}
# Afterwards, send the answer's permit and the true cost to /v1/settle:
#   {"permit": "...", "cost": 2200}
rules:
  - name: calls
    match: {path: /chat}
    cost: 1
    limits: 60/minute

  - name: streams
    match: {path: /chat}
    algorithm: in-flight
    limits: 5
    timeout: 10m

  - name: tokens
    match: {path: /chat}
    cost: reported
    algorithm: token-bucket
    limits: 40000/minute burst 100000

  - name: daily-tokens
    match: {path: /chat}
    cost: reported
    algorithm: fixed-window
    limits: 2000000/day
