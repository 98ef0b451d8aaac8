# Runs floodcast on Kubernetes: two servers, a daily fetch, and a daily forecast in shards.
# You need an image built from the Containerfile, and a Secret named `floodcast` that sets FLOODCAST_DATABASE_URL.
# The pods use the built-in river model. To use your own models or an inbox, make `project` a volume that all pods share.
apiVersion: v1
kind: ConfigMap
metadata: {name: floodcast}
data:
  # These settings have no `schedule`, because the CronJobs below start the daily work.
  floodcast.toml: |
    public_url = "https://floods.example.org"
    keep_forecast_days = 400
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: floodcast}
spec:
  replicas: 2
  selector:
    matchLabels: {app: floodcast}
  template:
    metadata:
      labels: {app: floodcast}
    spec:
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: serve
          image: registry.example.org/floodcast:0.1.0
          args: [serve, --listen, "0.0.0.0:8080"]
          envFrom: [{secretRef: {name: floodcast}}]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, initialDelaySeconds: 30}
          resources: {requests: {cpu: "1", memory: 1Gi}}
          volumeMounts:
            - {name: project, mountPath: /project}
            - {name: settings, mountPath: /project/floodcast.toml, subPath: floodcast.toml}
      volumes: [{name: project, emptyDir: {}}, {name: settings, configMap: {name: floodcast}}]
---
apiVersion: v1
kind: Service
metadata: {name: floodcast}
spec:
  selector: {app: floodcast}
  ports: [{name: http, port: 80, targetPort: http}]
---
# If the gauges have no feeds, run your own imports in this job.
apiVersion: batch/v1
kind: CronJob
metadata: {name: floodcast-fetch}
spec:
  schedule: "0 9 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The fetch makes its own retries. Each new pod would spend more of the quotas.
      backoffLimit: 1
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, fsGroup: 10001}
          containers:
            - name: fetch
              image: registry.example.org/floodcast:0.1.0
              args: [fetch]
              envFrom: [{secretRef: {name: floodcast}}]
              volumeMounts:
                - {name: project, mountPath: /project}
                - {name: settings, mountPath: /project/floodcast.toml, subPath: floodcast.toml}
          volumes: [{name: project, emptyDir: {}}, {name: settings, configMap: {name: floodcast}}]
---
# The last shard to finish issues the run. If a shard never finishes, the servers issue the run at the deadline.
apiVersion: batch/v1
kind: CronJob
metadata: {name: floodcast-forecast}
spec:
  schedule: "30 9 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 4
      parallelism: 4
      backoffLimitPerIndex: 3
      activeDeadlineSeconds: 7200
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, fsGroup: 10001}
          containers:
            - name: shard
              image: registry.example.org/floodcast:0.1.0
              args: [forecast, --shard, "$(JOB_COMPLETION_INDEX)/4", --deadline-minutes, "30"]
              envFrom: [{secretRef: {name: floodcast}}]
              resources: {requests: {cpu: "2", memory: 2Gi}}
              volumeMounts:
                - {name: project, mountPath: /project}
                - {name: settings, mountPath: /project/floodcast.toml, subPath: floodcast.toml}
          volumes: [{name: project, emptyDir: {}}, {name: settings, configMap: {name: floodcast}}]
