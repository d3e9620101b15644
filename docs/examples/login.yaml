# Before checking a password:  {"api": "login", "client": "<account>", "ip": "<address>"}
# After a login that succeeded, the same with "mode": "refund", so that only failures count.

# Ana@example.com and ana@example.com are one account.
ignore-case: [client]

rules:
  # One address guessing at one account.
  - name: account-and-address
    match: {api: login}
    per: [client, ip]
    limits: 5/15m

  # Many addresses guessing at one account. Higher, because an attacker can use it to lock the owner out.
  - name: account
    match: {api: login}
    limits: 50/hour

  # One address trying many accounts, which also caps how many counters it can create.
  - name: address
    match: {api: login}
    except: {ip: 10.0.0.0/8}
    per: ip
    limits: [20/minute, 200/day]
