{{- include "ticker.checkExtraArgs" . }}
{{- range $shard := prepend (.Values.shards | default list) "" }}
{{- $selector := include "ticker.selector" $shard }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "ticker.name" $shard }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "ticker.labels" $ | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  strategy:
    rollingUpdate:
      # An old pod stays until a new one has a full cache and a valid config.
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) ($.Values.podLabels | default dict) ($.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: ticker
      # A Service named ticker-* would set TICKER_* variables, which ticker reads as flags.
      enableServiceLinks: false
      securityContext:
        {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      containers:
        - name: ticker
          image: {{ include "ticker.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - run
            - --controller-namespace={{ $.Release.Namespace }}
            # Named, so that a new pod waits for a ConfigMap that was deleted, and does not run without its freezes.
            - --configmap={{ $.Release.Namespace }}/ticker
            - --log-format=json
            {{- range $.Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- range $.Values.kinds }}
            - --kind={{ . }}
            {{- end }}
            {{- range $.Values.watchChanges }}
            - --watch-changes={{ . }}
            {{- end }}
            {{- with $shard }}
            - --shard-id={{ . }}
            {{- end }}
            {{- range $.Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with $.Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with $.Values.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 8080
            - name: probes
              containerPort: 8081
          startupProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 2
            timeoutSeconds: 2
            # On a starved node, a start that is killed only begins again, and no replica ever comes up.
            failureThreshold: 300
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with $.Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            {{- toYaml $.Values.securityContext | nindent 12 }}
          {{- with $.Values.extraVolumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- with $.Values.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $.Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $pods := .labelSelector | default (dict "matchLabels" (fromYaml $selector)) }}
        {{- set (deepCopy .) "labelSelector" $pods | list | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key, $value := pick $.Values "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "ticker.name" $shard }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "ticker.labels" $ | nindent 4 }}
spec:
  # Neither a single replica nor pods that are not ready may block a node's drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
