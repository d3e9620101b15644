# Before checking a password, ask /v1/check:  {"api": "login", "client": "<account>", "ip": "<address>"}
# Afterwards, send the answer's permit to /v1/settle:  {"permit": "...", "status": 200}, or 401 if it was wrong.
# Only the failures stay charged.

# Ana@example.com and ana@example.com are one account.
ignore-case: [client]

rules:
  # One address guessing at one account.
  - name: account-and-address
    match: {api: login}
    per: [client, ip]
    limits: 5/15m
    count-when: {status: 401}

  # Many addresses guessing at one account. Higher, because an attacker can use it to lock the owner out.
  - name: account
    match: {api: login}
    limits: 50/hour
    count-when: {status: 401}

  # One address trying many accounts, which also caps how many counters it can create.
  - name: address
    match: {api: login}
    except: {ip: 10.0.0.0/8}
    per: ip
    limits: [20/minute, 200/day]
    count-when: {status: 401}
