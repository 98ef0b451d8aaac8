# Example alerting rules for Prometheus. They assume that the scrape job is named floodcast.
# If read requests need an API key, give the scrape job a key as its bearer token.
groups:
  - name: floodcast
    rules:
      - alert: FloodcastDown
        expr: max(up{job="floodcast"}) == 0 or absent(up{job="floodcast"})
        for: 5m
        labels: {severity: page}
        annotations: {summary: No floodcast server returns its metrics.}
      - alert: FloodcastForecastLate
        expr: min(floodcast_forecast_age_seconds) > 26 * 3600
        for: 5m
        labels: {severity: page}
        annotations: {summary: Today's forecast has not been issued. Run `floodcast status`.}
      - alert: FloodcastGaugesUnknown
        expr: max(floodcast_unknown_gauges / floodcast_gauges) > 0.05
        for: 15m
        labels: {severity: page}
        annotations: {summary: More than 5 % of the gauges cannot be judged and may be in flood.}
      - alert: FloodcastDeliveryBacklog
        expr: max(floodcast_delivery_backlog_age_seconds) > 1800
        labels: {severity: ticket}
        annotations: {summary: A notification has waited for half an hour. Run `floodcast deliveries list`.}
      - alert: FloodcastDeliveryFailed
        expr: max(delta(floodcast_failed_deliveries[1h])) > 0
        labels: {severity: ticket}
        annotations: {summary: A notification has used up its attempts.}
