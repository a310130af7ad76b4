version: 1
server:
  caddy-http-port: "8888"
  caddy-https-port: "448"
  hostname: ""
  public-address: ""
  sites-root: /home/nginx/domains
memory-mb: 2048
cpus: 2
ftp-key-set: 20260101-4e5f6a7b
sites:
  - domain: blog.example.com
    uid: 20000
    key-set: 20260101-0a1b2c3d
    settings:
      admin-email: me@example.com
      allow:
        - 192.0.2.0/24
      auth:
        - bob@/wp-admin
      autoprotect: true
      cache: false
      caddy-allow:
        - 2001:db8::1
      cron:
        - '*/5 * * * * echo a,b'
      db: true
      maintenance: true
      maintenance-allow:
        - 192.0.2.7
      object-cache: redis
      object-cache-memory: 32M
      php: "8.10"
      php-memory: 512M
      php-workers: "4"
      source: /root/wordpress.zip
      suspend: true
      trusted-proxies:
        - cloudflare
      type: wordpress
      worker:
        - php queue.php
    denied-folders:
      - "/data"
      - !!binary "L2NhZuk="
  - domain: old.example.com
    uid: 20001
    settings:
      autoprotect: false
      ssl: none
      to: https://example.com/old
      type: redirect
  - domain: up.example.com
    uid: 20002
    settings:
      ssl: none
      type: proxy
      upstream: unix:private/app.sock
