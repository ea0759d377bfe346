apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: tallyprof
spec:
  selector:
    matchLabels: {app: tallyprof}
  template:
    metadata:
      labels: {app: tallyprof}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: tallyprof # built from the Containerfile; put your registry's name here
          args:
            - agent
            - --dir=/var/lib/tallyprof
            - --label=host=$(NODE)
            - --listen=:7071
            - --push=http://pyroscope:4040
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          ports:
            - {name: http, containerPort: 7071}
          readinessProbe:
            # Not /healthz, which also fails while a back end does: alert on tallyprof_healthy for that.
            httpGet: {path: /metrics, port: http}
          resources:
            requests: {cpu: 10m, memory: 96Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: spool, mountPath: /var/lib/tallyprof}
            # The names in these folders give each pod's namespace and name, and its containers' names.
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
      volumes:
        - name: spool
          hostPath: {path: /var/lib/tallyprof, type: DirectoryOrCreate}
        - name: pod-logs
          hostPath: {path: /var/log/pods}
        - name: container-logs
          hostPath: {path: /var/log/containers}
