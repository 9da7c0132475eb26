# Prometheus alert rules. docs/operations.md says what to do about each.
# Queues are the same on every node of a cluster, so their rules take the maximum.
groups:
  - name: hubbub
    rules:
      - alert: HubbubDown
        expr: up{job="hubbub"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer."}
      - alert: HubbubCannotCommit
        expr: hubbub_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot commit."}
      - alert: HubbubStoreFull
        expr: hubbub_store_full == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} refuses publishes for lack of room."}
      - alert: HubbubStoreFilling
        expr: (hubbub_store_bytes - hubbub_history_bytes) / (hubbub_store_max_bytes > 0) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has used {{ $value | humanizePercentage }} of --max-store."}
      - alert: HubbubDiskLow
        expr: hubbub_disk_free_bytes < 2^30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left."}
      - alert: HubbubNodeDown
        expr: max by (job, node) (hubbub_node_live) == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "Node {{ $labels.node }} is down."}
      - alert: HubbubSlowCommits
        expr: histogram_quantile(0.99, rate(hubbub_commit_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Commits on {{ $labels.instance }} take up to {{ $value | humanizeDuration }}."}
      - alert: HubbubQueueBehind
        expr: max by (job, queue) (hubbub_queue_oldest_age_seconds{queue!="hub:invalid"}) > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.queue }} has owed a message for {{ $value | humanizeDuration }}."}
      - alert: HubbubFailedMessages
        expr: >-
          max by (job, queue, state) (
            hubbub_queue_messages{state=~"dead|invalid"} or hubbub_queue_messages{queue="hub:invalid", state="ready"}
          ) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.queue }} holds {{ $value }} failed messages."}
      - alert: HubbubWebhookDown
        expr: max by (job, queue) (hubbub_webhook_breaker_open) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The endpoint of {{ $labels.queue }} is down."}
      - alert: HubbubBridgeDown
        expr: max by (job, bridge) (hubbub_bridge_connected) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The bridge {{ $labels.bridge }} is down."}
      - alert: HubbubDropping
        expr: max by (job, reason) (increase(hubbub_messages_dropped_total{reason!~"purged|deleted"}[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Messages are being dropped: {{ $labels.reason }}."}
      - alert: HubbubRefusing
        expr: sum by (job, code) (rate(hubbub_refusals_total[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Clients are being refused with {{ $labels.code }}."}
