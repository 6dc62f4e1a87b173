{{- /* A template, because Helm never upgrades what is under crds/. */}}
{{- if .Values.crd.install }}
{{- range $file := list "flipper" "restarthistory" "teamview" }}
{{- $text := $.Files.Get (printf "files/%s-crd.yaml" $file) }}
{{- $crd := fromYaml $text }}
---
apiVersion: {{ $crd.apiVersion }}
kind: {{ $crd.kind }}
metadata:
  name: {{ $crd.metadata.name }}
  labels:
    {{- include "ticker.labels" $ | nindent 4 }}
  annotations:
    # Deleting a CRD deletes its objects, such as every team's Flippers, or the history.
    helm.sh/resource-policy: keep
{{- /* Copied as text: toYaml folds long lines as Helm's version sees fit, and install.yaml would drift. */}}
{{ regexFind "(?m)^spec:.*(\\n( .*|\\r)?$)*" $text | trim | required "a CRD has no spec" }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ticker-flippers-edit
  labels:
    {{- include "ticker.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  # Whoever may edit a namespace's workloads may schedule them. The status is ticker's alone.
  - apiGroups: [ticker.io]
    resources: [flippers]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ticker-flippers-view
  labels:
    {{- include "ticker.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  # Whoever may see a namespace's workloads may see their schedules and their past restarts.
  - apiGroups: [ticker.io]
    resources: [flippers, restarthistories, teamviews]
    verbs: [get, list, watch]
{{- end }}
