rule_files: [../../../../docs/monitoring/alerts.yml]
tests:
  - name: a cluster raises one alert for a queue, and the history does not count as filling
    interval: 1m
    input_series:
      - {series: 'hubbub_queue_messages{job="hubbub",instance="a",queue="billing",state="dead"}', values: 2x20}
      - {series: 'hubbub_queue_messages{job="hubbub",instance="b",queue="billing",state="dead"}', values: 2x20}
      - {series: 'hubbub_queue_messages{job="hubbub",instance="a",queue="billing",state="ready"}', values: 9x20}
      - {series: 'hubbub_store_bytes{instance="a"}', values: 90x20}
      - {series: 'hubbub_history_bytes{instance="a"}', values: 50x20}
      - {series: 'hubbub_store_max_bytes{instance="a"}', values: 100x20}
      - {series: 'hubbub_store_bytes{instance="b"}', values: 90x20}
      - {series: 'hubbub_history_bytes{instance="b"}', values: 0x20}
      - {series: 'hubbub_store_max_bytes{instance="b"}', values: 100x20}
      - {series: 'hubbub_store_bytes{instance="unlimited"}', values: 90x20}
      - {series: 'hubbub_history_bytes{instance="unlimited"}', values: 0x20}
      - {series: 'hubbub_store_max_bytes{instance="unlimited"}', values: 0x20}
      - {series: 'hubbub_messages_dropped_total{job="hubbub",reason="purged"}', values: 0+1x20}
      - {series: 'hubbub_messages_dropped_total{job="hubbub",reason="expired"}', values: 0+1x20}
    alert_rule_test:
      - alertname: HubbubFailedMessages
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: hubbub, queue: billing, state: dead}
            exp_annotations: {summary: billing holds 2 failed messages.}
      - alertname: HubbubStoreFilling
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: b has used 90% of --max-store.}
      - alertname: HubbubDropping
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: hubbub, reason: expired}
            exp_annotations: {summary: "Messages are being dropped: expired."}
