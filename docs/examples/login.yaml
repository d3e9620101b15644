# Protects a login at the proxy, with the application unchanged. Change the paths and the field to your own.
headers:
  type: Content-Type

# Ana@example.com and ana@example.com are one account.
ignore-case: [body.username, type]

rules:
  # Five wrong passwords for one account, from any addresses. A right password is given back.
  - name: account
    match: &login {method: POST, path: [/login, /api/login, /accounts/login, /admin/login]}
    per: body.username
    limits: 5/15m
    count-when: {status: 401}

  # A login page such as Django's answers a wrong password with 200, and a right one with a redirect.
  # If your form answers a right password with 200, remove this rule, here and from the ban.
  - name: account-on-page
    match: *login
    except: {type: "application/json*"}
    per: body.username
    limits: 5/15m
    count-when: {status: 200}

  # One address that tries many accounts. This also caps how many counters it can create.
  - name: address
    match: *login
    per: ip
    limits: 30/minute

  # An address that runs into those limits loses the whole site for 15 minutes, and after the third time for up to a day.
  - name: ban
    per: ip
    limits: [1/15m, 3/day]
    count-when: {refused-by: [account, account-on-page, address]}
    message: Too many failed logins

# `sluice validate` runs these. A request that they admit stays charged, as a wrong password does.
tests:
  - {request: {method: POST, path: /LOGIN, ip: 203.0.113.7, body.username: ana}, meets: [account, account-on-page, address, ban], admits: 5}
  - {request: {method: POST, path: /api/login, ip: 203.0.113.7, type: application/json}, meets: [account, address, ban]}
  - {request: {method: GET, path: /login, ip: 203.0.113.7}, meets: [ban]}
