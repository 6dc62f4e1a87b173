apiVersion: v1
kind: ServiceAccount
metadata:
  name: ticker
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "ticker.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ticker
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "ticker.labels" . | nindent 4 }}
rules:
  # Follow the config and the emergency stop, and no other ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [ticker, ticker-freeze]
    verbs: [get, list, watch]
  # Create the Lease on the first start. RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # Take, renew and release the Lease, and see at once when the leader releases it.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [ticker{{ range .Values.shards }}, {{ include "ticker.name" . }}{{ end }}]
    verbs: [get, list, watch, update]
  {{- if .Values.watchChanges }}
  # Make the key of the digests on the first start. RBAC cannot limit a create by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Follow that key, and no other Secret.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [ticker-key]
    verbs: [list, watch]
  {{- end }}
  {{- /* A ClusterRole already reaches this namespace. */}}
  {{- if .Values.namespaces }}
  {{- include "ticker.sharedRules" . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ticker
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "ticker.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ticker
{{ include "ticker.subjects" . }}
{{- /* These live outside the release's namespace, so they carry its name: two releases must not share them. */}}
{{- $name := printf "ticker-workloads-%s" .Release.Namespace }}
{{- $kind := empty .Values.namespaces | ternary "ClusterRole" "Role" }}
{{- range $namespace := .Values.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "ticker.labels" $ | nindent 4 }}
rules:
  {{- include "ticker.workloadRules" $ | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "ticker.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
{{ include "ticker.subjects" $ }}
{{- end }}
