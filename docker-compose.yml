# Postern, a Prometheus that watches it, and Grafana with a dashboard. See docs/deploy.md.
services:
  postern:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    image: postern
    restart: unless-stopped
    # The owner of the home folder.
    user: "${POSTERN_UID:-1000}:${POSTERN_GID:-1000}"
    # Jobs and the digest go by the host's time zone: TZ if that is set, else /etc/localtime.
    environment:
      - TZ
    volumes:
      - "${POSTERN_HOME:-~/.postern}:/home/postern/.postern"
      - /etc/localtime:/etc/localtime:ro
    ports:
      - "127.0.0.1:8750:8750"
    extra_hosts:
      - "host.docker.internal:host-gateway"
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Keep this above POSTERN_DRAIN.
    stop_grace_period: 30s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - "127.0.0.1:9090:9090"

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/postern.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports:
      - "127.0.0.1:3000:3000"

volumes:
  prometheus:
  grafana:
