# A step is a minute. "_" is a scrape that never happened, as during sleep.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a restart and a sleep pass, and a gateway that stays away does not
    interval: 1m
    input_series:
      - series: 'up{job="x-adapter",instance="laptop"}'
        values: 1 0 0 1 _x30 1 0x10 1
    alert_rule_test:
      - {eval_time: 2m, alertname: XAdapterDown, exp_alerts: []}
      - {eval_time: 30m, alertname: XAdapterDown, exp_alerts: []}
      - {eval_time: 38m, alertname: XAdapterDown, exp_alerts: []}
      - eval_time: 41m
        alertname: XAdapterDown
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, severity: critical}
            exp_annotations:
              summary: The gateway at laptop does not answer
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#gateway-down
      - {eval_time: 46m, alertname: XAdapterDown, exp_alerts: []}

  - name: the first timeout is seen, for 15 minutes
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x60
      - series: 'up{job="x-adapter",instance="laptop"}'
        values: 1x60
      - series: 'x_adapter_stream_timeouts_total{job="x-adapter",instance="laptop",provider="trae",kind="idle"}'
        values: 0x19 1x40
    alert_rule_test:
      - {eval_time: 19m, alertname: XAdapterStreamTimeouts, exp_alerts: []}
      - eval_time: 20m
        alertname: XAdapterStreamTimeouts
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: trae, kind: idle, severity: warning}
            exp_annotations:
              summary: A reply of trae ran into the idle limit
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#stream-timeouts
      - eval_time: 33m
        alertname: XAdapterStreamTimeouts
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: trae, kind: idle, severity: warning}
            exp_annotations:
              summary: A reply of trae ran into the idle limit
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#stream-timeouts
      - {eval_time: 36m, alertname: XAdapterStreamTimeouts, exp_alerts: []}

  - name: a timeout between a restart and its first scrape is seen, though the counter reads the same
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x19 1170x40
      - series: 'up{job="x-adapter",instance="laptop"}'
        values: 1x60
      - series: 'x_adapter_stream_timeouts_total{job="x-adapter",instance="laptop",provider="trae",kind="idle"}'
        values: 1x60
    alert_rule_test:
      - {eval_time: 19m, alertname: XAdapterStreamTimeouts, exp_alerts: []}
      - eval_time: 20m
        alertname: XAdapterStreamTimeouts
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: trae, kind: idle, severity: warning}
            exp_annotations:
              summary: A reply of trae ran into the idle limit
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#stream-timeouts
      - {eval_time: 36m, alertname: XAdapterStreamTimeouts, exp_alerts: []}

  - name: a timeout before a new provider's first scrape is seen
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x60
      - series: 'up{job="x-adapter",instance="laptop"}'
        values: 1x60
      - series: 'x_adapter_stream_timeouts_total{job="x-adapter",instance="laptop",provider="relay",kind="idle"}'
        values: _x20 1x40
    alert_rule_test:
      - eval_time: 20m
        alertname: XAdapterStreamTimeouts
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: relay, kind: idle, severity: warning}
            exp_annotations:
              summary: A reply of relay ran into the idle limit
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#stream-timeouts
      - {eval_time: 36m, alertname: XAdapterStreamTimeouts, exp_alerts: []}

  - name: old timeouts do not come back after a sleep or a restart
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x9 _x30 -9000x9 2990x9
      - series: 'up{job="x-adapter",instance="laptop"}'
        values: 1x9 _x30 1x19
      - series: 'x_adapter_stream_timeouts_total{job="x-adapter",instance="laptop",provider="trae",kind="idle"}'
        values: 4x9 _x30 4x9 0x9
    alert_rule_test:
      - {eval_time: 40m, alertname: XAdapterStreamTimeouts, exp_alerts: []}
      - {eval_time: 45m, alertname: XAdapterStreamTimeouts, exp_alerts: []}
      - {eval_time: 51m, alertname: XAdapterStreamTimeouts, exp_alerts: []}

  - name: a failed renewal alerts, unless the next try works
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x60
      - series: 'x_adapter_token_refreshes_total{job="x-adapter",instance="laptop",provider="trae",realm="cn",result="error"}'
        values: 0x9 1x30
      - series: 'x_adapter_token_refreshes_total{job="x-adapter",instance="laptop",provider="trae",realm="cn",result="success"}'
        values: 0x40
      - series: 'x_adapter_token_refreshes_total{job="x-adapter",instance="laptop",provider="trae",realm="global",result="error"}'
        values: 0x9 1x30
      - series: 'x_adapter_token_refreshes_total{job="x-adapter",instance="laptop",provider="trae",realm="global",result="success"}'
        values: 0x11 1x28
    alert_rule_test:
      - {eval_time: 12m, alertname: XAdapterTokenRefreshFailed, exp_alerts: []}
      - eval_time: 16m
        alertname: XAdapterTokenRefreshFailed
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: trae, realm: cn, severity: warning}
            exp_annotations:
              summary: The token of trae cn could not be renewed
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#failed-refreshes
      - {eval_time: 26m, alertname: XAdapterTokenRefreshFailed, exp_alerts: []}

  - name: a model list that fails once passes, and twice alerts until it works
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x60
      - series: 'x_adapter_catalog_refreshes_total{job="x-adapter",instance="laptop",provider="relay",result="error"}'
        values: 0x4 1x24 2 3x29
      - series: 'x_adapter_provider_up{job="x-adapter",instance="laptop",provider="relay"}'
        values: 1x4 0x34 1x20
      - series: 'x_adapter_provider_configured{job="x-adapter",instance="laptop",provider="relay"}'
        values: 1x60
    alert_rule_test:
      - {eval_time: 15m, alertname: XAdapterCatalogRefreshFailed, exp_alerts: []}
      - eval_time: 37m
        alertname: XAdapterCatalogRefreshFailed
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: relay, severity: warning}
            exp_annotations:
              summary: The model list of relay could not be renewed
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#failed-refreshes
      - {eval_time: 40m, alertname: XAdapterCatalogRefreshFailed, exp_alerts: []}

  - name: a login alerts from three days before its end until a new sign-in, and one that moves on or is unknown never does
    interval: 1m
    input_series:
      - series: 'x_adapter_credential_expiry_timestamp_seconds{job="x-adapter",instance="laptop",provider="trae",realm="cn"}'
        values: 259800x29 9000000x10
      - series: 'x_adapter_credential_expiry_timestamp_seconds{job="x-adapter",instance="laptop",provider="trae",realm="global"}'
        values: 259800+60x40
      - series: 'x_adapter_credential_expiry_timestamp_seconds{job="x-adapter",instance="laptop",provider="doubao"}'
        values: 0x40
    alert_rule_test:
      - {eval_time: 9m, alertname: XAdapterLoginExpiring, exp_alerts: []}
      - eval_time: 20m
        alertname: XAdapterLoginExpiring
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: trae, realm: cn, severity: warning}
            exp_annotations:
              summary: The login to trae cn ends within three days, or has ended
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#login-about-to-expire
      - {eval_time: 30m, alertname: XAdapterLoginExpiring, exp_alerts: []}

  - name: a login that has ended still alerts
    interval: 1m
    input_series:
      - series: 'x_adapter_credential_expiry_timestamp_seconds{job="x-adapter",instance="laptop",provider="trae",realm="cn"}'
        values: 60x20
    alert_rule_test:
      - eval_time: 20m
        alertname: XAdapterLoginExpiring
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: trae, realm: cn, severity: warning}
            exp_annotations:
              summary: The login to trae cn ends within three days, or has ended
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#login-about-to-expire

  - name: a provider is down after two failures, not one, and only in the realm that is set up
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x60
      - series: 'x_adapter_generations_total{job="x-adapter",instance="laptop",provider="trae",result="error"}'
        values: 0x4 1x24 2 3x29
      - series: 'x_adapter_provider_up{job="x-adapter",instance="laptop",provider="trae",realm="cn"}'
        values: 1x4 0x34 1x20
      - series: 'x_adapter_provider_configured{job="x-adapter",instance="laptop",provider="trae",realm="cn"}'
        values: 1x60
      - series: 'x_adapter_provider_up{job="x-adapter",instance="laptop",provider="trae",realm="global"}'
        values: 0x60
      - series: 'x_adapter_provider_configured{job="x-adapter",instance="laptop",provider="trae",realm="global"}'
        values: 0x60
    alert_rule_test:
      - {eval_time: 15m, alertname: XAdapterProviderDown, exp_alerts: []}
      - {eval_time: 29m, alertname: XAdapterProviderDown, exp_alerts: []}
      - eval_time: 37m
        alertname: XAdapterProviderDown
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: trae, realm: cn, severity: critical}
            exp_annotations:
              summary: trae cn is down
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#provider-down
      - {eval_time: 40m, alertname: XAdapterProviderDown, exp_alerts: []}

  - name: a provider that was never set up is quiet, even if a client asks for it
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x60
      - series: 'x_adapter_generations_total{job="x-adapter",instance="laptop",provider="doubao",result="error"}'
        values: 0+1x30
      - series: 'x_adapter_generations_total{job="x-adapter",instance="laptop",provider="doubao",result="success"}'
        values: 0x30
      - series: 'x_adapter_catalog_refreshes_total{job="x-adapter",instance="laptop",provider="doubao",result="error"}'
        values: 0+1x30
      - series: 'x_adapter_provider_up{job="x-adapter",instance="laptop",provider="doubao"}'
        values: 0x30
      - series: 'x_adapter_provider_configured{job="x-adapter",instance="laptop",provider="doubao"}'
        values: 0x30
    alert_rule_test:
      - {eval_time: 20m, alertname: XAdapterProviderDown, exp_alerts: []}
      - {eval_time: 20m, alertname: XAdapterErrorRate, exp_alerts: []}
      - {eval_time: 20m, alertname: XAdapterCatalogRefreshFailed, exp_alerts: []}

  - name: three failures in six alert, and two in two do not
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x60
      - series: 'x_adapter_generations_total{job="x-adapter",instance="laptop",provider="relay",result="error"}'
        values: 0x4 2x4 3x30
      - series: 'x_adapter_generations_total{job="x-adapter",instance="laptop",provider="relay",result="success"}'
        values: 0x9 3x30
      - series: 'x_adapter_provider_configured{job="x-adapter",instance="laptop",provider="relay"}'
        values: 1x40
    alert_rule_test:
      - {eval_time: 9m, alertname: XAdapterErrorRate, exp_alerts: []}
      - eval_time: 13m
        alertname: XAdapterErrorRate
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, provider: relay, severity: warning}
            exp_annotations:
              summary: More than a fifth of the requests to relay fail
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#error-rate
      - {eval_time: 30m, alertname: XAdapterErrorRate, exp_alerts: []}

  - name: a few failures among many requests pass
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="x-adapter",instance="laptop"}'
        values: -9000x60
      - series: 'x_adapter_generations_total{job="x-adapter",instance="laptop",provider="relay",result="error"}'
        values: 0+1x30
      - series: 'x_adapter_generations_total{job="x-adapter",instance="laptop",provider="relay",result="success"}'
        values: 0+9x30
      - series: 'x_adapter_provider_configured{job="x-adapter",instance="laptop",provider="relay"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 20m, alertname: XAdapterErrorRate, exp_alerts: []}

  - name: a slip in the editor passes, and a fault that stays alerts until it is fixed
    interval: 1m
    input_series:
      - series: 'x_adapter_config_valid{job="x-adapter",instance="laptop"}'
        values: 1 0 0 1x6 0x29 1
    alert_rule_test:
      - {eval_time: 2m, alertname: XAdapterReloadFailed, exp_alerts: []}
      - eval_time: 16m
        alertname: XAdapterReloadFailed
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, severity: warning}
            exp_annotations:
              summary: The configuration has a fault, and has not been applied
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#failed-reload
      - eval_time: 39m
        alertname: XAdapterReloadFailed
        exp_alerts:
          - exp_labels: {job: x-adapter, instance: laptop, severity: warning}
            exp_annotations:
              summary: The configuration has a fault, and has not been applied
              runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#failed-reload
      - {eval_time: 40m, alertname: XAdapterReloadFailed, exp_alerts: []}
