{{- if .Values.prometheusRule.enabled }}
{{- $rules := list }}
{{- range $rule := (first (.Files.Get "files/alerts.yaml" | fromYaml).groups).rules }}
  {{- with $.Values.prometheusRule.runbookBase }}
    {{- $_ := set $rule.annotations "runbook_url" (printf "%s/%s" (trimSuffix "/" .) $rule.annotations.runbook) }}
  {{- end }}
  {{- /* Limit each metric to this release, so that another one neither hides nor doubles an alert. */}}
  {{- $scope := printf "${0}{namespace=%q}" $.Release.Namespace }}
  {{- $expr := regexReplaceAll "\\bticker_[a-z_]+" $rule.expr $scope | replace "}{" ", " }}
  {{- $rules = append $rules (merge (dict "expr" $expr) $rule) }}
  {{- /* Only the chart knows which shards ought to exist. */}}
  {{- if eq $rule.alert "TickerAbsent" }}
    {{- range $.Values.shards }}
      {{- $rules = append $rules (merge (dict "expr" (replace "shard=\"\"" (printf "shard=%q" .) $expr)) $rule) }}
    {{- end }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ticker
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge dict (.Values.prometheusRule.labels | default dict) (include "ticker.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  groups:
    - name: ticker
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
