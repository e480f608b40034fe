# Made for one person's laptop: little traffic, sleep and restarts. Test with: promtool test rules alerts_test.yml
groups:
  - name: x-adapter
    rules:
      # Whole counts for the last 15 minutes. increase() would extrapolate, and would miss what happened before a
      # series' first scrape. The three lines are for a process that is younger than the window, a series that is
      # (its provider came with a reload), and all others.
      - record: x_adapter:generations:count15m
        expr: |
          x_adapter_generations_total and on (job, instance) (time() - process_start_time_seconds < 15 * 60)
          or (x_adapter_generations_total unless x_adapter_generations_total offset 15m) and on (job, instance) (up offset 15m == 1)
          or x_adapter_generations_total - min_over_time(x_adapter_generations_total[15m])
      - record: x_adapter:stream_timeouts:count15m
        expr: |
          x_adapter_stream_timeouts_total and on (job, instance) (time() - process_start_time_seconds < 15 * 60)
          or (x_adapter_stream_timeouts_total unless x_adapter_stream_timeouts_total offset 15m) and on (job, instance) (up offset 15m == 1)
          or x_adapter_stream_timeouts_total - min_over_time(x_adapter_stream_timeouts_total[15m])
      - record: x_adapter:token_refreshes:count15m
        expr: |
          x_adapter_token_refreshes_total and on (job, instance) (time() - process_start_time_seconds < 15 * 60)
          or (x_adapter_token_refreshes_total unless x_adapter_token_refreshes_total offset 15m) and on (job, instance) (up offset 15m == 1)
          or x_adapter_token_refreshes_total - min_over_time(x_adapter_token_refreshes_total[15m])
      - record: x_adapter:catalog_refreshes:count15m
        expr: |
          x_adapter_catalog_refreshes_total and on (job, instance) (time() - process_start_time_seconds < 15 * 60)
          or (x_adapter_catalog_refreshes_total unless x_adapter_catalog_refreshes_total offset 15m) and on (job, instance) (up offset 15m == 1)
          or x_adapter_catalog_refreshes_total - min_over_time(x_adapter_catalog_refreshes_total[15m])

      # Not absent(): while the machine sleeps, there are no samples either.
      - alert: XAdapterDown
        expr: up{job="x-adapter"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The gateway at {{ $labels.instance }} does not answer"
          runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#gateway-down

      - alert: XAdapterStreamTimeouts
        expr: x_adapter:stream_timeouts:count15m > 0
        labels: {severity: warning}
        annotations:
          summary: "A reply of {{ $labels.provider }} ran into the {{ $labels.kind }} limit"
          runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#stream-timeouts

      # A renewed token lasts far longer than the window, so one success settles it.
      - alert: XAdapterTokenRefreshFailed
        expr: |
          sum without (result) (x_adapter:token_refreshes:count15m{result="error"}) > 0
          unless sum without (result) (x_adapter:token_refreshes:count15m{result="success"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The token of {{ $labels.provider }}{{ with $labels.realm }} {{ . }}{{ end }} could not be renewed"
          runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#failed-refreshes

      # One failure is usual when a job that is due wakes before the network does.
      - alert: XAdapterCatalogRefreshFailed
        expr: |
          sum without (result) (x_adapter:catalog_refreshes:count15m{result="error"}) >= 2
          and x_adapter_provider_up == 0
          and x_adapter_provider_configured == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The model list of {{ $labels.provider }}{{ with $labels.realm }} {{ . }}{{ end }} could not be renewed"
          runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#failed-refreshes

      # The time is the refresh token's, not that of the access token, which renews itself. 0 is unknown.
      - alert: XAdapterLoginExpiring
        expr: (x_adapter_credential_expiry_timestamp_seconds > 0) - time() < 3 * 24 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The login to {{ $labels.provider }}{{ with $labels.realm }} {{ . }}{{ end }} ends within three days, or has ended"
          runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#login-about-to-expire

      # One failure keeps provider_up at 0 until the next request, which may be days away. So it takes two.
      - alert: XAdapterProviderDown
        expr: |
          x_adapter_provider_up == 0
          and x_adapter_provider_configured == 1
          and on (job, instance, provider) x_adapter:generations:count15m{result="error"} >= 2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.provider }}{{ with $labels.realm }} {{ . }}{{ end }} is down"
          runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#provider-down

      # With little traffic, a share alone would make an alert of one failure.
      - alert: XAdapterErrorRate
        expr: |
          (sum without (result) (x_adapter:generations:count15m{result="error"}) >= 3)
            / sum without (result) (x_adapter:generations:count15m) > 0.2
          and on (job, instance, provider) x_adapter_provider_configured == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "More than a fifth of the requests to {{ $labels.provider }} fail"
          runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#error-rate

      # The gauge, unlike the counter, also covers a start with a bad file, and ends with the fault.
      - alert: XAdapterReloadFailed
        expr: x_adapter_config_valid == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The configuration has a fault, and has not been applied"
          runbook_url: https://github.com/xadapter/x-adapter/blob/main/docs/troubleshooting.md#failed-reload
