# yaml-language-server: $schema=lempctl.schema.json
# Try it with: lempctl apply -f server.yaml --dry-run

email: me@example.com
agree-tos: yes

x-secure: &secure
  ssl: letsencrypt
  https-only: yes

sites:
  - domain: example.com
    <<: *secure
    type: wordpress
    admin-email: me@example.com
    max-upload: 128M
    ftp-user: bob

  - domain: shop.example.com
    <<: *secure
    db: yes
    object-cache: redis
    cron:
      - "*/5 * * * * php tasks.php"

  - domain: example.net
    type: redirect
    to: https://example.com

  - staging.example.com
