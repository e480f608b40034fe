# prometheus --config.file=deploy/prometheus.yml --web.listen-address=127.0.0.1:9090
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts know the job by this name. /metrics asks for no token.
  - job_name: x-adapter
    static_configs:
      - targets: ["127.0.0.1:10100"]
