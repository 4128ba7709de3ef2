# Two replicas behind Caddy, which gets its own certificate. FLEET_OPS.md says how to write the .env that this needs.
name: postern

x-replica: &replica
  build: { context: ../.., dockerfile: ops/deploy/Dockerfile }
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  # Longer than a drain.
  stop_grace_period: 20s
  # Each channel is a socket.
  ulimits: { nofile: 262144 }
  environment:
    POSTERN_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN in .env to the DNS name of this host}
    POSTERN_DATABASE: postgres://postern:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/postern
    POSTERN_REDIS: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis
  volumes: ['./gateway.json:/data/gateway.json:ro']
  networks: [front, stores]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8787/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 5s
    start_period: 30s

services:
  # Named apart, so that they can be replaced one at a time.
  gateway-a: *replica
  gateway-b: *replica

  caddy:
    image: caddy:2.11
    restart: unless-stopped
    ports: ['80:80', '443:443']
    ulimits: { nofile: 524288 }
    environment:
      DOMAIN: ${DOMAIN}
    volumes: ['./Caddyfile:/etc/caddy/Caddyfile:ro', 'certificates:/data']
    networks: [front]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: postern
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ['database:/var/lib/postgresql/data']
    networks: [stores]
    healthcheck:
      # Over TCP, which the server that sets up a new database does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postern]
      interval: 2s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, '${REDIS_PASSWORD}', --save, '', --maxmemory-policy, noeviction]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    networks: [stores]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s

networks:
  front:
  stores: { internal: true }

volumes:
  certificates:
  database:
