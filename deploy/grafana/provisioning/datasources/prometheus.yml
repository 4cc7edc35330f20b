apiVersion: 1

datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    # The service in docker-compose.yml.
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      # The scrape_interval of deploy/prometheus/prometheus.yml.
      timeInterval: 15s
