# Generated from manifests/chart by `make generate`. Change the chart, or patch this file with kustomize.
---
apiVersion: v1
kind: Namespace
metadata:
  name: "ticker-system"
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ticker
  namespace: "ticker-system"
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
spec:
  # Neither a single replica nor pods that are not ready may block a node's drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ticker
      app.kubernetes.io/component: controller
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ticker
  namespace: "ticker-system"
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ticker
  namespace: "ticker-system"
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
data:
  config.yaml: |2
    # Edits apply at once, with no restart of ticker. Validate them first with `ticker check`.
    defaults:
      interval: 24h
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flippers.ticker.io
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
  annotations:
    # Deleting a CRD deletes its objects, such as every team's Flippers, or the history.
    helm.sh/resource-policy: keep
spec:
  group: ticker.io
  scope: Namespaced
  names:
    kind: Flipper
    plural: flippers
    singular: flipper
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Interval
      type: string
      jsonPath: .spec.interval
    - name: Cron
      type: string
      jsonPath: .spec.cron
    - name: Workloads
      type: integer
      jsonPath: .status.workloads
    - name: Next
      type: string
      jsonPath: .status.nextRestart
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: A rule for ticker, kept beside the workloads that it is for.
        required:
        - spec
        properties:
          spec:
            description: One rule, for the workloads of the Flipper's own namespace.
            type: object
            properties:
              interval:
                description: Restart this long after the last rollout, or never.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              cron:
                description: 'Restart at these times: a CronJob''s five fields or
                  a macro.'
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              startingDeadline:
                description: How late a cron may start, or never.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              restartOn:
                description: 'Restart when these change: configmaps, secrets, configmap/NAME
                  or secret/NAME.'
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              restartOnExcept:
                description: Objects that restartOn leaves out, in the same forms.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              settleTime:
                description: How long changed objects must be quiet first.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              changesIgnoreWindows:
                description: A restart for a change may start outside the windows,
                  never in a freeze.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              stableTime:
                description: How long new pods must run well before they count as
                  sound; 0s switches that off.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              resyncInterval:
                description: Set an annotation on the object itself this often, or
                  never.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              timezone:
                description: The IANA zone for cron and windows.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              windows:
                description: 'When a restart may start: days, hours or both, as in
                  Mon-Fri 22:00-04:00.'
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              jitter:
                description: A delay of up to this much, stable for a workload.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              suspend:
                description: true, or a time until which nothing happens.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              method:
                description: 'How pods are replaced: rollout, or evict, which leaves
                  the template alone.'
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              wave:
                description: Lower waves of a namespace go first.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              requireHealthy:
                description: Hold a restart while too many replicas are down for its
                  strategy.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              requireRoom:
                description: Hold a rollout that has no room to surge, or may take
                  down more than its budgets allow.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              allowDowntime:
                description: Restart even where that takes every replica down at once.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              pruneRestartRevisions:
                description: Delete empty revisions that differ from the current one
                  only in restartedAt.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              match:
                description: Which workloads. All that is given must hold.
                type: object
                properties:
                  namespace:
                    description: A namespace, or a glob.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  namespaces:
                    description: Namespaces, or globs.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  names:
                    description: Workload names, or globs.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  kinds:
                    description: Kinds, such as Deployment.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  labels:
                    description: Labels of the workload itself.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  namespaceLabels:
                    description: Labels of the workload's Namespace.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  expressions:
                    description: As Kubernetes' matchExpressions.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              locked:
                description: No later layer applies.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              optIn:
                description: Opt in the workloads that it matches, with no label on
                  them.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
            nullable: true
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
              workloads:
                type: integer
                description: How many workloads it governs.
              shadowed:
                type: integer
                description: How many it matches that an older Flipper governs.
              locked:
                type: integer
                description: How many it matches that are under a locked rule.
              nextRestart:
                type: string
                description: The next restart of a workload that it governs.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
              shards:
                type: object
                description: Each shard's own entry.
                additionalProperties:
                  type: object
                  properties:
                    observedGeneration:
                      type: integer
                    workloads:
                      type: integer
                      description: How many workloads it governs.
                    shadowed:
                      type: integer
                      description: How many it matches that an older Flipper governs.
                    locked:
                      type: integer
                      description: How many it matches that are under a locked rule.
                    nextRestart:
                      type: string
                      description: The next restart of a workload that it governs.
                    problem:
                      type: string
                    lease:
                      type: string
                      description: The name of the shard's Lease, if --lease-name
                        sets it.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: restarthistories.ticker.io
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
  annotations:
    # Deleting a CRD deletes its objects, such as every team's Flippers, or the history.
    helm.sh/resource-policy: keep
spec:
  group: ticker.io
  scope: Namespaced
  names:
    kind: RestartHistory
    plural: restarthistories
    singular: restarthistory
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: One day of a namespace's restarts, which `ticker history` reads.
          Only ticker writes it.
        properties:
          spec:
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: teamviews.ticker.io
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
  annotations:
    # Deleting a CRD deletes its objects, such as every team's Flippers, or the history.
    helm.sh/resource-policy: keep
spec:
  group: ticker.io
  scope: Namespaced
  names:
    kind: TeamView
    plural: teamviews
    singular: teamview
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: The part of ticker's settings that applies to this namespace,
          for its commands. Only ticker writes it.
        properties:
          spec:
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ticker-flippers-edit
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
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
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  # Whoever may see a namespace's workloads may see their schedules and their past restarts.
  - apiGroups: [ticker.io]
    resources: [flippers, restarthistories, teamviews]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ticker-workloads-ticker-system
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
rules:
  # Cache the opted-in deployments, and write the restart stamp on them.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, patch]
  # Write records and resyncs by a way on which no mutating webhook can roll the pods.
  - apiGroups: [apps]
    resources: [deployments/status]
    verbs: [patch]
  # Prune the empty ReplicaSets that restarts leave, so that `kubectl rollout undo` reaches the previous release.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list, delete]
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
  # Hold a rollout that needs a node to spare, and has none. A Role cannot grant this.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  # Opt in the workloads of labelled Namespaces, and match by namespaceLabels. A Role cannot grant this either.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # Hold a restart until all that it may take down fits the workload's budgets.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ticker-workloads-ticker-system
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ticker-workloads-ticker-system
subjects:
  - kind: ServiceAccount
    name: ticker
    namespace: "ticker-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ticker
  namespace: "ticker-system"
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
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
    resourceNames: [ticker]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ticker
  namespace: "ticker-system"
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ticker
subjects:
  - kind: ServiceAccount
    name: ticker
    namespace: "ticker-system"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ticker
  namespace: "ticker-system"
  labels:
    app.kubernetes.io/name: ticker
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      # An old pod stays until a new one has a full cache and a valid config.
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: ticker
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/name: ticker
    spec:
      serviceAccountName: ticker
      # A Service named ticker-* would set TICKER_* variables, which ticker reads as flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: ticker
          image: "registry.invalid/ticker:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --controller-namespace=ticker-system
            # Named, so that a new pod waits for a ConfigMap that was deleted, and does not run without its freezes.
            - --configmap=ticker-system/ticker
            - --log-format=json
            - --kind=deployments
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
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/component: controller
              app.kubernetes.io/name: ticker
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
