# Protects the login of a JSON API at the proxy. Change the paths and the field to your own.
# If your own pages call the API from another site, remove the rule other-sites, and move its paths to the next rule.
headers:
  site: {header: Sec-Fetch-Site, from: anyone}

# Ana, ANA and ána are one account.
ignore-case: [body.username]
ignore-accents: [body.username]

rules:
  # A page on another site could otherwise send wrong passwords from its visitors' browsers.
  - name: other-sites
    match: {method: [POST, PUT, PATCH], path: &paths ["**/login", "**/login.*/**"], site: cross-site}
    limits: 0/s
    status: 403
    message: Log in from this site's own page

  # An attempt counts as wrong until it is answered. Taking turns keeps many right passwords at once from reaching a limit.
  - name: turns
    match: &login {method: [POST, PUT, PATCH], path: *paths}
    per: ip
    algorithm: in-flight
    limits: 2
    queue: {wait: 30s}

  # One address that guesses at one account. Requests without a name share one counter for their address.
  - name: guesses
    match: *login
    per: [body.username, ip]
    limits: 5/15m
    # The API must answer a wrong password with a status such as 401.
    count-when: &outcome {status: 4xx}

  # One address that guesses at many accounts. If it goes on, it cannot log in for up to a day.
  - name: address
    match: &named {method: [POST, PUT, PATCH], path: *paths, body.username: "*"}
    per: ip
    limits: [30/15m, 200/day]
    count-when: *outcome
    message: Too many failed logins

  # Many addresses that guess at one account. One address alone gets only 20 guesses in an hour.
  - name: account
    match: *named
    per: body.username
    limits: 50/hour
    count-when: *outcome

# `sluice validate` runs these.
tests:
  - {request: {method: POST, path: /API/LOGIN, ip: 203.0.113.7, body.username: ana}, meets: [turns, guesses, address, account]}
  - {request: {method: POST, path: /api/login, ip: 203.0.113.7, site: cross-site}, admits: 0}
  - {request: {method: GET, path: /api/login, ip: 203.0.113.7}, meets: []}
