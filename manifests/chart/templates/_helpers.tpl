{{/* The chart's own labels win over commonLabels. */}}
{{- define "ticker.labels" -}}
{{- $own := dict "app.kubernetes.io/name" "ticker" "app.kubernetes.io/version" .Chart.AppVersion }}
{{- merge $own (.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{/* The name of a shard's Deployment, budget and Lease. Takes the shard, "" for the unsharded instance. */}}
{{- define "ticker.name" -}}
ticker{{ with . }}-{{ . }}{{ end }}
{{- end }}

{{/* Takes the shard. Disjoint between shards, so that no budget or spread counts another's pods. */}}
{{- define "ticker.selector" -}}
app.kubernetes.io/name: ticker
app.kubernetes.io/component: {{ with . }}shard-{{ . }}{{ else }}controller{{ end }}
{{- end }}

{{- define "ticker.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{- define "ticker.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: ticker
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* The roles are derived from the values. A flag that went around them would end in a 403 at run time. */}}
{{- define "ticker.checkExtraArgs" -}}
{{- $owners := dict
  "--namespace" "set namespaces"
  "-n" "set namespaces"
  "--all-namespaces" "leave namespaces empty"
  "-A" "leave namespaces empty"
  "--kind" "set kinds"
  "--watch-changes" "set watchChanges"
  "--shard-id" "set shards"
  "--lease-name" "set shards"
  "--config" "set config"
  "--configmap" "set config"
  "--controller-namespace" "install into that namespace"
}}
{{- range .Values.extraArgs }}
{{- $flag := splitList "=" . | first }}
{{- with get $owners $flag }}
{{- fail (printf "extraArgs: the chart's roles would not match %s; %s instead" $flag .) }}
{{- end }}
{{- end }}
{{- end }}
