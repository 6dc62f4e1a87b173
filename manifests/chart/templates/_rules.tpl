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
# Keep the history, and tell each team the settings that apply to it.
- apiGroups: [ticker.io]
  resources: [restarthistories, teamviews]
  verbs: [get, list, create, update, delete]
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
# Restart the workloads that have `method: evict`, and repair pods that are down. Unlike a deletion, an eviction heeds budgets.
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
# Opt in the workloads of labelled Namespaces, and match by namespaceLabels. A Role cannot grant this either.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
{{- end }}
# Hold a restart until all that it may take down fits the workload's budgets.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
{{- range .Values.watchChanges }}
# Watch the metadata of {{ . }}, and read those that a workload's restartOn asks for. This right covers all their data.
- apiGroups: [""]
  resources: [{{ . }}]
  verbs: [list, watch]
{{- end }}
{{ include "ticker.sharedRules" . }}
{{- end }}
