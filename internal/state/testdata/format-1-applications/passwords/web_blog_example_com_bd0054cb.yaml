version: 1
database: first
wordpress-user: admin
wordpress-password: second
