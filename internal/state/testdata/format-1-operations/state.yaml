version: 1
server:
  backup-keep: last=2,weekly=8
  backup-repository: sftp:me@host.example:/backups
  backup-schedule: "23:30"
  ban-after: "10"
  ban-exempt:
    - 198.51.100.0/24
  ban-time: 1d
  bans: false
  caddy-http-port: "8080"
  caddy-https-port: "448"
  firewall: true
  firewall-allow:
    - 3306/tcp from 10.0.0.0/8
    - 51820/udp
  firewall-deny:
    - 203.0.113.7
    - ftp
  hostname: ""
  http3: true
  public-address: 203.0.113.10
  sites-root: /srv/sites
memory-mb: 2048
cpus: 2
ftp-key-set: 20260101-4e5f6a7b
sites:
  - domain: example.com
    uid: 20000
    key-set: 20260101-0a1b2c3d
    settings:
      admin-email: ""
      alias:
        - example.net
      allow: []
      auth: []
      autoprotect: true
      cache: false
      caddy-allow: []
      cron: []
      db: false
      dns-provider: cloudflare
      docroot: public/web
      ftp-user:
        - "007"
        - bob
      hpkp: true
      hsts: true
      https-only: true
      jobs: false
      key-type: p384
      maintenance: false
      maintenance-allow: []
      max-upload: 1G
      noindex: true
      object-cache: ""
      object-cache-memory: ""
      php: ""
      php-memory: ""
      php-workers: ""
      servers:
        - nginx
      source: ""
      ssl: letsencrypt
      suspend: false
      tls-profile: intermediate
      to: ""
      trusted-proxies: []
      type: static
      upstream: ""
      worker: []
      www: false
