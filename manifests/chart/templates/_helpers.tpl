{{- define "ticker.labels" -}}
app.kubernetes.io/name: ticker
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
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

{{/* Needed wherever ticker watches workloads, and in its own namespace. */}}
{{- define "ticker.sharedRules" -}}
# Say what ticker did, or why it held back.
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# Read the schedules that are set through Flippers.
- apiGroups: [ticker.io]
  resources: [flippers]
  verbs: [list, watch]
# Report on each Flipper whether it applies, and to how many workloads.
- apiGroups: [ticker.io]
  resources: [flippers/status]
  verbs: [patch]
{{- end }}

{{- define "ticker.workloadRules" -}}
{{- $kinds := .Values.kinds }}
{{- range $kinds }}
{{- if contains "." . }}
{{- $parts := splitn "." 2 . }}
# Cache the opted-in {{ $parts._0 }}, and set their resync annotation.
- apiGroups: [{{ $parts._1 | quote }}]
  resources: [{{ $parts._0 | quote }}]
{{- else }}
# Cache the opted-in {{ . }}, and write the restart stamp on them.
- apiGroups: [apps]
  resources: [{{ . }}]
{{- end }}
  verbs: [get, list, watch, patch]
{{- if not (contains "." .) }}
# Write records and resyncs by a way on which no mutating webhook can roll the pods.
- apiGroups: [apps]
  resources: [{{ . }}/status]
  verbs: [patch]
{{- end }}
{{- end }}
{{- if has "deployments" $kinds }}
# Prune the empty ReplicaSets that restarts leave, so that `kubectl rollout undo` reaches the previous release.
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [list, delete]
{{- end }}
{{- if or (has "statefulsets" $kinds) (has "daemonsets" $kinds) }}
# Prune the revisions that restarts leave, so that `kubectl rollout undo` reaches the previous release.
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [list, delete]
{{- end }}
# See when a restart's old pods are gone, why a new one fails, and what one more would cost.
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
# Restart the workloads that have `method: evict`. Unlike a deletion, an eviction heeds budgets.
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
# Hold a rollout whose extra pod a quota would refuse.
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [list, watch]
# Hold a rollout whose old and new pods would share a single-writer volume.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [list]
{{- if not .Values.namespaces }}
# Hold a rollout that needs a node to spare, and has none. A Role cannot grant this.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list]
{{- end }}
# Hold a restart until all that it may take down fits the workload's budgets.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
{{ include "ticker.sharedRules" . }}
{{- end }}

{{/* The roles are derived from the values. A flag that went around them would end in a 403 at run time. */}}
{{- define "ticker.checkExtraArgs" -}}
{{- $owners := dict
  "--namespace" "set namespaces"
  "-n" "set namespaces"
  "--all-namespaces" "leave namespaces empty"
  "-A" "leave namespaces empty"
  "--kind" "set kinds"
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
