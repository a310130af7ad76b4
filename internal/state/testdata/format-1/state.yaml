version: 1
server:
  caddy-http-port: "8080"
  caddy-https-port: "448"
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
      alias:
        - example.net
      docroot: public/web
      ftp-user:
        - "007"
        - bob
      hpkp: true
      hsts: true
      https-only: true
      key-type: p384
      max-upload: 1G
      servers:
        - nginx
      ssl: self-signed
      type: static
      www: false
