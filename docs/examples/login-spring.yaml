# Protects Spring Security at the proxy. As it comes, it takes a password in its form, and in Basic authentication on any path.
headers:
  site: {header: Sec-Fetch-Site, from: anyone}

# Ana, ANA and ána are one account.
ignore-case: [body.username, basic.user]
ignore-accents: [body.username, basic.user]

rules:
  # A page on another site could otherwise send wrong passwords from its visitors' browsers.
  - name: other-sites
    match: {site: cross-site}
    limits: unlimited
    overrides:
      - {match: &form {method: POST, path: "**/login"}, limits: 0/s}
      - {match: &basic {basic.user: "*"}, limits: 0/s}
    status: 403
    message: Log in from this site's own page

  # An attempt counts as wrong until it is answered. Taking turns keeps many right passwords at once from reaching a limit.
  # Every request with Basic authentication is an attempt, so an address has four of those under way at most.
  - name: turns
    per: ip
    algorithm: in-flight
    limits: unlimited
    overrides: [{match: *form, limits: 2}, {match: *basic, limits: 4}]
    queue: {wait: 30s}

  # One address that guesses at one account. Requests without a name share one counter for their address.
  - name: guesses
    match: *form
    per: [body.username, ip]
    limits: 5/15m
    # Spring answers a wrong password with 401, or sends the browser back to the form. Unless /error is open
    # to everyone, it answers a missing CSRF token in the same way.
    count-when: &outcome [{status: 401}, {location: ["*/login", "*/login?*", "*/login;*"]}]

  - {name: basic-guesses, match: *basic, per: [basic.user, ip], limits: 5/15m, count-when: *outcome}

  # One address that guesses at many accounts, in either way. If it goes on, it cannot log in for up to a day.
  - name: address
    per: ip
    limits: unlimited
    overrides:
      - {match: &named {method: POST, path: "**/login", body.username: "*"}, limits: [30/15m, 200/day]}
      - {match: *basic, limits: [30/15m, 200/day]}
    count-when: *outcome
    message: Too many failed logins

  # Many addresses that guess at one account. One address alone gets only 20 guesses in an hour.
  - {name: account, match: *named, per: body.username, limits: 50/hour, count-when: *outcome}
  - {name: basic-account, match: *basic, per: basic.user, limits: 50/hour, count-when: *outcome}

# `sluice validate` runs these. None of their requests ends, so each keeps its turn.
tests:
  - {request: {method: POST, path: /LOGIN, ip: 203.0.113.7, body.username: ana}, admits: 2}
  - {request: {method: GET, path: /orders, ip: 203.0.113.7, basic.user: ana}, admits: 4}
  - {request: {method: POST, path: /login, ip: 203.0.113.7, site: cross-site}, admits: 0}
