# Protects WordPress at the proxy.
headers:
  site: {header: Sec-Fetch-Site, from: anyone}

# Ana, ANA and ána are one account.
ignore-case: [body.log]
ignore-accents: [body.log]

rules:
  # A page on another site could otherwise send wrong passwords from its visitors' browsers.
  - name: other-sites
    match: {method: POST, path: &paths ["**/wp-login.php/**"], site: cross-site}
    limits: 0/s
    status: 403
    message: Log in from this site's own page

  # WordPress drops tags, escapes and entities from a name, which would give an account endless spellings.
  - name: odd-names
    match: {method: POST, path: *paths, body.log: ["*<*", "*%*", "*&*;*", "*  *"]}
    limits: 0/s
    status: 400
    message: No user has such a name

  # An attempt counts as wrong until it is answered. Taking turns keeps many right passwords at once from reaching a limit.
  - name: turns
    match: &login {method: POST, path: *paths}
    per: ip
    algorithm: in-flight
    limits: 2
    queue: {wait: 30s}

  # One address that guesses at one account. Requests without a name share one counter for their address.
  - name: guesses
    match: *login
    per: [body.log, ip]
    limits: 5/15m
    # WordPress sets the first cookie for a right password. The second is for a protected post, whose form has the same path.
    count-unless: &outcome [{sets-cookie: [wordpress_logged_in_*, wp-postpass_*]}, {status: [502, 503]}]

  # One address that guesses at many accounts. If it goes on, it cannot log in for up to a day.
  - name: address
    match: &named {method: POST, path: *paths, body.log: "*"}
    per: ip
    limits: [30/15m, 200/day]
    count-unless: *outcome
    message: Too many failed logins

  # Many addresses that guess at one account. One address alone gets only 20 guesses in an hour.
  - name: account
    match: *named
    per: body.log
    limits: 50/hour
    count-unless: *outcome

  # XML-RPC takes passwords too, and answers 200 to a wrong one. So every call counts. Raise this if you use Jetpack or the mobile app.
  - name: xmlrpc
    match: {method: POST, path: "**/xmlrpc.php/**"}
    per: ip
    limits: 5/15m

# `sluice validate` runs these.
tests:
  - {request: {method: POST, path: /WP-LOGIN.PHP, ip: 203.0.113.7, body.log: ana}, meets: [turns, guesses, address, account]}
  - {request: {method: POST, path: /wp-login.php, ip: 203.0.113.7, site: cross-site}, admits: 0}
  - {request: {method: GET, path: /wp-login.php, ip: 203.0.113.7}, meets: []}
