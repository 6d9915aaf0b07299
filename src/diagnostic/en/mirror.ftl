hint-mirrors-file = Each `[[mirror]]` has a `name` and sources such as `pypi = "https://example.org/simple"`
no-mirrors = No mirror is listed
    .hint = { hint-mirrors-file }
duplicate-mirror = Two mirrors are named `{ $name }`
    .hint = Rename one
key-of-mirror = `{ $key }` of `{ $name }`

unknown-mirror = No mirror is named `{ $name }`
    .hint = The mirrors are: { $known }

no-answer-in-timeout = no answer within the `--timeout` of { $seconds } s
proxy-in-use = ; { $set_by } sets the proxy { $server }
unusable-proxy = { $set_by }: { $cause }

invalid-proxy = { $set_by } does not name a proxy
    .hint = Write it as `http://host:port` or `socks5h://host:port`

invalid-token = a token is one word of ASCII letters and digits
    .hint = Copy it again from the Hub's settings
invalid-netrc = `{ $path }` is not a netrc file
    .hint = Each entry reads `machine HOST login USER password PASSWORD`

no-mirror-for-source = { $heading }: no mirror in use has that source
    .hint = `torchferry mirrors` lists them; add the source to the mirrors file, or widen `--mirror`
hint-add-mirror = Add a mirror that has it to the mirrors file, or try again later
mirror-fault = { $name } { $fault }

no-answer = no answer within { $seconds } s
reply-web-page = a web page instead of the file
reply-truncated = the reply was truncated
hint-token-address = Give the whole address again with `--index` or `--find-links`, or repeat the request with `--locked`
hint-login = Put a user name and password in the address, or in your netrc file
hint-blocked = A mirror may block a whole network for a while; `torchferry mirrors test` shows which ones answer
hint-gated = Accept the model's terms on its page at the Hub, then set HF_TOKEN or run `hf auth login`
hint-unknown-model = The name may be mistyped: give it as ORG/NAME. If the model is private, set HF_TOKEN or run `hf auth login`
hint-revision = Name a branch, a tag or a commit after `@`
hint-certificate = Behind a company proxy, name its certificate authority with `--cert FILE`. In a bare container, install `ca-certificates`
hint-link-down = Run the command again once the link is back, or raise `--wait`
hint-offline = Run the command once without `--offline` to fill the cache
hint-connection = Check the connection and run the command again; `torchferry mirrors test` shows which mirrors answer
fault-absent = does not have it
fault-refused = refused (HTTP { $status })
fault-gated = says that the model is gated
fault-unknown-model = knows no public model of that name
fault-unknown-revision = knows no such revision
fault-login = answered with the login page { $page }
fault-no-token = needs the token in its address, which is kept out of locks
fault-untrusted = has a certificate that is not trusted ({ $cause })
fault-busy = is busy (HTTP { $status })
fault-unreachable = is unreachable ({ $cause })
fault-broken = failed ({ $cause })
fault-unusable = sent something unusable ({ $cause })
fault-no-ranges = does not serve byte ranges
fault-range-refused = refused a byte range
fault-wrong-size = has a file of another size ({ $size } bytes)
fault-changed = replaced the file during the download
fault-corrupt = sent wrong bytes ({ $cause })
fault-offline = was not asked, because of `--offline`
fault-link-down = is out of reach, as the link has been down for { $time }

reply-many-redirects = more than { $most } redirects
mirror-trouble = Mirror { $name } { $fault }
reply-bad-redirect = a redirect to no web address
reply-insecure-redirect = a redirect from HTTPS to HTTP

reply-stalled = stalled for the `--timeout` of { $seconds } s

https-unavailable = Cannot set up HTTPS: { $cause }
    .hint = Install the system's CA certificates, or name a PEM file with `--cert`
no-certificate = `{ $path }` holds no certificate
    .hint = Export the authority in PEM form, which begins `-----BEGIN CERTIFICATE-----`

link-down = The link is down, as no mirror answers any more. Waiting for it, for up to { $wait } (`--wait`)
link-back = The link is back after { $length }
token-refused = { $mirror } refused your token ({ $words }), so it was asked without one
    .hint = Set a new HF_TOKEN, or run `hf auth login` again
unknown-hub = `--send-token` names { $name }, which is no mirror of the Hub
    .hint = These are: { $known }
